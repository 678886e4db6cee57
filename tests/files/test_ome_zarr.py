"""OME-Zarr stores come back in their own form, and any stack can become one."""

import stat
from dataclasses import replace

import numpy as np
import pytest
import tifffile
import yaozarrs
import zarr
from skimage.measure import block_reduce

import denoise_lib as dl
from denoise_lib.core.errors import FileError
from denoise_lib.files.formats import ome_zarr
from denoise_lib.files.stores import files_in
from denoise_lib.pipeline.batch import Batch, Failed, Recipe

VALUES = np.random.default_rng(0).integers(0, 4000, (1, 2, 6, 21, 16), np.uint16)
AXES = [{"name": "t", "type": "time"}, {"name": "c", "type": "channel"}]
AXES += [{"name": name, "type": "space", "unit": "nanometer"} for name in "zyx"]


def add_image(group, values=VALUES, **more):
    """With a level that halves Z too, and drops the odd row."""
    is_new = group.metadata.zarr_format == 3
    form = {"shards": (1, 2, 4, 16, 16), "dimension_names": list("tczyx")} if is_new else {}
    for path, data in (("full", values), ("half", values[:, :, ::2, :20:2, ::2])):
        group.create_array(path, data=data, chunks=(1, 2, 4, 8, 8), **form)
    scale = lambda n: [{"type": "scale", "scale": [1, 1, 500 * n, 100 * n, 100 * n]}]  # noqa: E731
    levels = [{"path": "full", "coordinateTransformations": scale(1)}]
    levels.append({"path": "half", "coordinateTransformations": scale(2)})
    about = {"multiscales": [{"axes": AXES, "datasets": levels}], **more}
    group.attrs.update({"ome": about | {"version": "0.5"}} if is_new else about)
    return group


@pytest.fixture(params=[2, 3])
def store(request, tmp_path):
    top = add_image(zarr.create_group(tmp_path / "in/a.ome.zarr", zarr_format=request.param))
    add_image(top.create_group("labels/cells"), VALUES % 3, **{"image-label": {}})
    (tmp_path / "in/a.ome.zarr/notes.txt").write_text("mine")
    return tmp_path / "in/a.ome.zarr"


def contents(folder, but=()):
    found = {path.relative_to(folder): path for path in files_in(folder)}
    is_chunk = lambda name: name.parts[0] in but and "z" not in name.name  # noqa: E731
    return {name: path.read_bytes() for name, path in found.items() if not is_chunk(name)}


def test_only_the_pixels_and_the_pyramid_change(store, tmp_path):
    file = dl.read_image(store)
    assert (file.axes, file.others) == ("CZYX", ())
    assert file.calibration.steps == pytest.approx({"Z": 0.5, "Y": 0.1, "X": 0.1})
    dl.write_image(tmp_path / "same.zarr", file)
    assert contents(tmp_path / "same.zarr") == contents(store)
    out = tmp_path / "b.zarr"
    assert dl.write_image(out, file.with_pixels(4000 - file.pixels)) == []
    assert contents(out, but=("full", "half")) == contents(store, but=("full", "half"))
    back, new = zarr.open_group(out), 4000 - VALUES
    np.testing.assert_array_equal(back["full"], new)
    means = block_reduce(new[..., :20, :], (1, 1, 2, 2, 2), np.mean)
    np.testing.assert_allclose(back["half"], means, atol=0.5)


@pytest.mark.filterwarnings("ignore:Consolidated", "ignore:Object at")
def test_floats_keep_the_chunks_also_in_consolidated_metadata(store, tmp_path):
    zarr.consolidate_metadata(store)
    file = dl.read_image(store).as_float()
    dl.write_image(tmp_path / "b.zarr", file.with_pixels(file.pixels + np.float32(0.25)))
    old, new = (zarr.open_consolidated(path)["full"] for path in (store, tmp_path / "b.zarr"))
    assert (new.dtype, new.chunks, new.shards) == (np.float32, old.chunks, old.shards)
    np.testing.assert_array_equal(new, VALUES + 0.25)


def test_a_deep_chunk_is_fetched_once_and_only_when_wanted(store, monkeypatch):
    fetched, real = [], zarr.Array.__getitem__
    monkeypatch.setattr(zarr.Array, "__getitem__", lambda *a: fetched.append(1) or real(*a))
    with dl.open_image(store) as file:
        assert not fetched
        np.testing.assert_array_equal(file.pixels, VALUES[0])
    assert len(fetched) == 2


def test_every_field_of_a_plate_is_a_series(tmp_path):
    zarr.create_group(plate := tmp_path / "plate.zarr", attributes={"ome": {"plate": {}}})
    for well in (10, 2):  # the row is no group, as some writers leave it
        add_image(zarr.create_group(plate / f"A/{well}").create_group("0"), VALUES + well)
    file = dl.read_image(plate)
    assert [each.name for each in file.series] == ["A/2/0", "A/10/0"]
    second = file.others[0].with_pixels(file.others[0].pixels + 1)
    dl.write_image(out := tmp_path / "b.zarr", replace(file, others=(second,)))
    np.testing.assert_array_equal(zarr.open(out / "A/10/0/full"), VALUES + 11)
    assert contents(out / "A/2") == contents(plate / "A/2")


@pytest.mark.parametrize("kind", ["ome", "imagej"])
def test_a_tiff_becomes_a_valid_store_with_its_scale(tmp_path, kind, monkeypatch):
    monkeypatch.setattr(ome_zarr, "CHUNK_SIDE", 8)
    stated = {"PhysicalSizeX": 0.25, "PhysicalSizeZ": 2, "Channel": {"Name": ["a", "b"]}}
    if kind == "imagej":
        stated = {"unit": "um", "spacing": 2, "Labels": ["a", "b"] * 6}
    options = {kind: True, "resolution": (4, 4), "metadata": stated | {"axes": "ZCYX"}}
    tifffile.imwrite(tmp_path / "a.tif", VALUES[0].swapaxes(0, 1), **options)
    with dl.open_image(tmp_path / "a.tif") as file:
        dl.write_image(out := tmp_path / "b.ome.zarr", file)
    yaozarrs.validate_zarr_store(str(out))
    back = zarr.open_group(out)
    np.testing.assert_array_equal(back["0"], VALUES[0])
    about = back.attrs["ome"]
    scale = about["multiscales"][0]["datasets"][2]["coordinateTransformations"][0]["scale"]
    assert (back["2"].shape, scale[1], scale[3]) == ((2, 6, 6, 4), 2, 1)
    assert [each["label"] for each in about["omero"]["channels"]] == ["a", "b"]


def test_colours_become_channels_and_series_a_collection(tmp_path):
    rgb = dl.ImageFile(VALUES[0, 0, ..., :3], axes="YXS")
    dl.write_image(
        out := tmp_path / "a.zarr", replace(rgb, others=(dl.ImageFile(VALUES[0, 0, 0]),))
    )
    yaozarrs.validate_zarr_store(str(out))
    np.testing.assert_array_equal(zarr.open(out / "0/0"), np.moveaxis(rgb.pixels, -1, 0))


def test_a_sixth_axis_becomes_a_collection(tmp_path):
    values = np.arange(720.0).reshape(2, 3, 2, 3, 4, 5)
    notes = dl.write_image(out := tmp_path / "a.zarr", dl.ImageFile(values, axes="THCZYX"))
    yaozarrs.validate_zarr_store(str(out))
    back = np.stack([zarr.open(out / f"{n}/0") for n in range(3)], axis=1)
    np.testing.assert_array_equal(back, values)
    assert "five axes" in notes[0] and dl.read_image(out).axes == "TCZYX"


def test_a_store_is_whole_or_absent_and_replaces_only_a_store(store, tmp_path):
    before = contents(store)
    store.chmod(0o700)
    with dl.open_image(store) as file:
        failing = replace(file.pixels, read=lambda numbers: (1 / 0 for _ in numbers))
        with pytest.raises(ZeroDivisionError):
            dl.write_image(store, file.with_pixels(failing))
        assert contents(store) == before and list(store.parent.iterdir()) == [store]
        dl.write_image(tmp_path / "b.zarr", file)
    assert stat.S_IMODE((tmp_path / "b.zarr").stat().st_mode) == 0o700
    dl.write_image(store, VALUES[0, 0, 0])
    assert dl.read_image(store).axes == "YX" and list(store.parent.iterdir()) == [store]
    (tmp_path / "mine.zarr/thesis").mkdir(parents=True)
    with pytest.raises(FileError, match="something other than a store"):
        dl.write_image(tmp_path / "mine.zarr", VALUES[0, 0, 0])


def test_a_damaged_chunk_and_a_bare_array_are_refused(store):
    chunk = next(path for path in files_in(store / "full") if "z" not in path.name)
    chunk.write_bytes(chunk.read_bytes()[:-9])
    with pytest.raises(FileError, match="cut or damaged OME-Zarr"):
        dl.read_image(store)
    with pytest.raises(FileError, match="is not an OME-Zarr image"):
        dl.read_image(store / "half")


def test_a_batch_takes_a_store_as_one_input(store, tmp_path):
    def run(**how):
        recipe = Recipe(method="median")
        ((task, outcome),) = Batch([store.parent], tmp_path / "out", recipe, **how).run()
        assert task.target == tmp_path / "out/a.ome.zarr"
        return outcome

    assert [run().is_earlier, run().is_earlier] == [False, True]
    expected = dl.denoise(VALUES[0], "median", axes="CZYX")
    np.testing.assert_array_equal(zarr.open(tmp_path / "out/a.ome.zarr/full")[0], expected)
    zarr.open(store / "full")[0, 0, 0, 0, 0] = 1
    assert isinstance(run(), Failed) and not run(overwrite=True).is_earlier
    assert {path.name for path in (tmp_path / "out").iterdir()} == {".denoise-lab", "a.ome.zarr"}
    for source, target in ((store / "labels/cells", store), (store, store / "new.zarr")):
        with pytest.raises(FileError, match="would overwrite the input"):
            Batch([source], target, overwrite=True)
