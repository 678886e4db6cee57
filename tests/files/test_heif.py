"""AVIF and HEIC keep their depth, profile and orientation."""

import io

import imagecodecs
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms, ImageOps

import denoise_lib as dl
from denoise_lib.core.errors import FileError
from denoise_lib.files import decode_image, encode_image, upright

PHOTO = dl.sample("chelsea", 96)[:64]
ICC = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def close(first, second, within=3):
    return first.shape == second.shape and np.abs(first.astype(int) - second).mean() < within


def opened(data, name):
    """As a viewer shows it."""
    if name.endswith("heic"):
        return pillow_heif.open_heif(data).to_pillow()
    return ImageOps.exif_transpose(Image.open(io.BytesIO(data)))


@pytest.mark.parametrize("target", ["b.avif", "b.heic", "b.png"])
@pytest.mark.parametrize("source", ["a.avif", "a.heic"])
def test_a_turned_photo_stays_upright_with_its_profile(source, target):
    exif, stream = Image.Exif(), io.BytesIO()
    exif[274], exif[271] = 6, "Maker"
    options = {"quality": 98, "exif": exif.tobytes(), "icc_profile": ICC}
    if source == "a.heic":
        pillow_heif.encode("RGB", (96, 64), PHOTO.tobytes(), stream, **options)
    else:
        Image.fromarray(PHOTO).save(stream, "AVIF", **options)
    file, shown = decode_image(stream.getvalue(), source), np.rot90(PHOTO, -1)
    assert close(upright(file.pixels, file.orientation), shown)
    back = opened(encode_image(file.with_pixels(255 - file.pixels), target), target)
    assert close(np.array(back), 255 - shown, 4)
    assert (back.info["icc_profile"], back.getexif()[271]) == (ICC, "Maker")


@pytest.mark.parametrize("bits", [10, 12])
def test_a_deep_avif_keeps_its_bits_and_its_colour_space(bits, tmp_path):
    deep = PHOTO.astype(np.uint16) << (bits - 8)
    data = imagecodecs.avif_encode(deep, 99, bitspersample=bits, primaries=9, transfer=16)
    file = decode_image(bytes(data), "a.avif")
    assert file.bits == bits and close(file.pixels, deep, 2**bits / 100)
    back = encode_image(file.with_pixels(file.pixels[::-1]), "b.avif")
    assert close(imagecodecs.avif_decode(back), deep[::-1], 2**bits / 100)
    assert b"nclx\0\x09\0\x10" in back
    assert "transfer curve" in dl.write_image(tmp_path / "c.png", file)[-1]


def test_a_deep_heic_keeps_its_bits():
    deep, stream = PHOTO.astype(np.uint16) << 2, io.BytesIO()
    pillow_heif.encode("RGB;10", (96, 64), deep.tobytes(), stream, quality=98)
    file = decode_image(stream.getvalue(), "a.heic")
    data = encode_image(file.with_pixels(file.pixels[::-1]), "b.heic")
    back = pillow_heif.open_heif(data, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    assert (file.bits, back.mode) == (10, "RGB;10") and close(np.array(back), deep[::-1], 12)


@pytest.mark.parametrize(
    ("name", "samples"), [("a.avif", 2), *((f, n) for f in ("a.avif", "a.heic") for n in (1, 3, 4))]
)
def test_grey_and_alpha_come_back(name, samples):
    pixels = np.dstack([PHOTO, PHOTO[..., 0]])[..., :samples].squeeze()
    data = encode_image(pixels, name)
    assert close(decode_image(data, name).pixels, pixels)
    with pytest.raises(FileError, match="cut or damaged"):
        decode_image(data[:-200], name)
    with pytest.raises(FileError, match="cannot hold 16-bit samples"):
        encode_image(pixels.astype(np.uint16), name)


def test_a_cut_heic_of_tiles_is_refused(tmp_path, monkeypatch):
    """Phones save tiles, and the library would give the missing ones as blank."""
    monkeypatch.setattr(pillow_heif.options, "GRID_TILE_SIZE", 64)
    pillow_heif.from_pillow(Image.fromarray(dl.sample("astronaut", 128))).save(tmp_path / "a.heic")
    whole = (tmp_path / "a.heic").read_bytes()
    assert b"grid" in whole and decode_image(whole + b"trailer", "a").pixels.shape == (128, 128, 3)
    for length in (len(whole) - 1, len(whole) * 3 // 4):
        with pytest.raises(FileError, match="cut or damaged HEIC"):
            decode_image(whole[:length], "a.heic")
