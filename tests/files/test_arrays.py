"""MRC, NIfTI and NumPy files come back as their own libraries would read them."""

import gzip
import io

import mrcfile
import nibabel as nib
import numpy as np
import pytest
import tifffile

import denoise_lib as dl
from denoise_lib.core.errors import FileError
from denoise_lib.files import decode_image, recognition

VALUES = np.random.default_rng(0).integers(0, 120, (2, 5, 12, 9))


def halve(source, target):
    """Through the lazy reader, as a batch does."""
    with dl.open_image(source) as file:
        pixels = np.asarray(file.pixels)
        return dl.write_image(target, file.with_pixels((pixels // 2).astype(pixels.dtype)))


@pytest.mark.parametrize(
    ("array", "axes"),
    [
        (VALUES.astype(">u2"), "QQYX"),
        (np.asfortranarray(VALUES[0], "f4"), "QYX"),
        (VALUES[0, ..., :3].astype("u1"), "YXS"),
        (VALUES[:1, 0], "QYX"),
    ],
)
def test_a_numpy_file_keeps_its_type_and_order(tmp_path, array, axes):
    np.save(source := tmp_path / "a.npy", array)
    assert dl.read_image(source).axes == axes
    halve(source, tmp_path / "b.npy")
    back = np.load(tmp_path / "b.npy")
    assert (back.dtype, back.strides) == (array.dtype, np.load(source).strides)
    np.testing.assert_array_equal(back, array // 2)


@pytest.mark.parametrize("array", [np.arange(5), np.empty((2, 2), object), np.ones((2, 2), "c8")])
def test_other_arrays_are_refused(array):
    np.save(stream := io.BytesIO(), array)
    with pytest.raises(FileError, match="which is not an image"):
        decode_image(stream.getvalue(), "a.npy")


def write_mrc(path, data):
    with mrcfile.new(path, data) as mrc:
        mrc.voxel_size = (2.0, 3.0, 5.0)
        mrc.header.origin.x, mrc.header.exttyp = 7, b"SERI"
        mrc.set_extended_header(np.arange(64, dtype="u1"))
    return path


@pytest.mark.parametrize("dtype", ["i1", "<i2", ">i2", "u2", "f4"])
@pytest.mark.parametrize("as_float", [False, True])
def test_an_mrc_file_keeps_its_header_and_renews_its_statistics(tmp_path, dtype, as_float):
    file = dl.read_image(write_mrc(tmp_path / "a.mrc", VALUES[0].astype(dtype)))
    assert file.axes == "ZYX"
    assert file.calibration.steps == pytest.approx({"X": 2e-4, "Y": 3e-4, "Z": 5e-4})
    new = file.pixels / np.float32(3) if as_float else file.pixels // 2
    dl.write_image(tmp_path / "b.mrc", file.with_pixels(new))
    assert mrcfile.validate(tmp_path / "b.mrc", io.StringIO())
    with mrcfile.open(tmp_path / "b.mrc") as back:
        np.testing.assert_array_equal(back.data, new)
        assert (back.voxel_size.item(), back.header.origin.x) == ((2, 3, 5), 7)
        assert back.extended_header.tobytes() == bytes(range(64))


def test_an_mrc_file_of_unsigned_bytes_does_not_wrap_round(tmp_path):
    values = (2 * VALUES[0]).astype("u1")
    with mrcfile.new(tmp_path / "a.mrc", values.view("i1")) as mrc:
        mrc.header.dmin, mrc.header.dmax = 0, values.max()
    np.testing.assert_array_equal(dl.read_image(tmp_path / "a.mrc").pixels, values)


def write_nifti(path, kind=nib.Nifti1Image, order="<", scaling=(1, 0), intent="none"):
    header = kind.header_class(endianness=order)
    image = kind(VALUES.T.astype("i2"), np.diag([2.0, 3, 4, 1]), header, dtype="i2")
    image.header.set_xyzt_units("mm", "sec")
    image.header.set_intent(intent)
    image.header.set_slope_inter(*scaling)
    image.header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"kept"))
    image.to_filename(path)
    return path


@pytest.mark.parametrize("names", [("a.nii", "b.nii"), ("a.nii.gz", "b.nii.gz")])
@pytest.mark.parametrize(
    "how", [{}, {"kind": nib.Nifti2Image}, {"order": ">"}, {"scaling": (2.0, 1000.0)}]
)
def test_a_nifti_file_keeps_its_header(tmp_path, names, how):
    source, target = write_nifti(tmp_path / names[0], **how), tmp_path / names[1]
    old, file = nib.load(source), dl.read_image(source)
    assert file.axes == "TZYX" and file.calibration.steps["Y"] == 3000
    np.testing.assert_array_equal(file.pixels, old.get_fdata().T)
    dl.write_image(target, file.with_pixels(file.pixels[..., ::-1]))
    new = nib.load(target)
    np.testing.assert_array_equal(new.get_fdata(), old.get_fdata()[::-1])
    assert new.header == old.header and new.header.extensions[0].get_content() == b"kept"
    assert new.dataobj.slope == old.dataobj.slope


def test_a_nifti_file_takes_floats_and_its_name_decides_on_gzip(tmp_path):
    file = dl.read_image(source := write_nifti(tmp_path / "a.nii", scaling=(2.0, 1000.0)))
    dl.write_image(tmp_path / "b.nii.gz", file)
    assert gzip.decompress((tmp_path / "b.nii.gz").read_bytes()) == source.read_bytes()
    floats = file.as_float()
    dl.write_image(tmp_path / "c.nii", floats.with_pixels(floats.pixels + np.float32(0.25)))
    back = nib.load(tmp_path / "c.nii")
    assert back.get_data_dtype() == "f4"
    np.testing.assert_array_equal(back.get_fdata().T, 2 * VALUES + 1000.25)


def test_a_label_map_is_not_a_picture(tmp_path):
    assert dl.read_image(write_nifti(tmp_path / "a.nii", intent="label")).role == "ancillary"


def test_a_volume_becomes_an_ome_tiff_with_its_scale(tmp_path):
    notes = halve(write_nifti(tmp_path / "a.nii"), tmp_path / "b.tif")
    with tifffile.TiffFile(tmp_path / "b.tif") as tiff:
        np.testing.assert_array_equal(tiff.asarray(), VALUES // 2)
        assert tiff.series[0].axes == "TZYX" and 'PhysicalSizeZ="4000.0"' in tiff.ome_metadata
    assert notes == ["Not carried over: the NIfTI header."]


@pytest.mark.parametrize("name", ["a.mrc", "a.nii"])
def test_a_header_is_not_made_up(tmp_path, name):
    with pytest.raises(FileError, match=r"without a header of its own.* Save it as \.tif"):
        dl.write_image(tmp_path / name, VALUES[0, 0].astype("i2"))


@pytest.mark.parametrize("name", ["a.mrc", "a.nii", "a.nii.gz", "a.npy"])
def test_a_cut_file_is_refused_on_opening(tmp_path, name):
    write = write_nifti if "nii" in name else write_mrc if "mrc" in name else np.save
    write(path := tmp_path / name, *([] if "nii" in name else [VALUES[0].astype("i2")]))
    whole = path.read_bytes()
    for length in (400, len(whole) - 100, len(whole) - 1):
        path.write_bytes(whole[:length])
        with pytest.raises(FileError, match="cut or damaged"), dl.open_image(path):
            pass


def test_a_missing_library_is_named_with_its_command(tmp_path, monkeypatch):
    monkeypatch.setattr(recognition, "find_spec", lambda name: None)
    with pytest.raises(FileError, match=r'needs nibabel.*pip install "\.\[instruments\]"'):
        dl.read_image(write_nifti(tmp_path / "a.nii"))
    with pytest.raises(FileError, match=r'pip install "\.\[heic\]"'):
        dl.write_image(tmp_path / "a.heic", np.zeros((4, 4), "u1"))
