"""Outputs are whole or absent, and no more readable than what they were made from."""

import os
import stat
from contextlib import contextmanager

import numpy as np
import pytest
import tifffile

from denoise_lib.core.errors import FileError
from denoise_lib.files.atomic import write_bytes, writing
from denoise_lib.files.images import ImageFile, encode_image, read_image, write_image
from denoise_lib.files.trees import shipped_tree, write_tree

resource = pytest.importorskip("resource")

PIXELS = np.random.default_rng(0).integers(0, 256, (90, 110, 3), np.uint8)


@contextmanager
def room_for(size):
    """As on a full disk, the write that crosses the limit is cut short, and the next one fails."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize(
    "kind", ["jpg", "bmp", "png", "webp", "ppm", "fits", "tif", "raw.tif", "npy", "avif", "heic"]
)
def test_a_full_disk_leaves_the_old_file(tmp_path, kind):
    path, file = tmp_path / f"a.{kind}", PIXELS[..., 0] if kind == "fits" else PIXELS
    if kind == "raw.tif":
        tifffile.imwrite(path, PIXELS)
        file = read_image(path).with_pixels(PIXELS.astype("float32"))
    whole = encode_image(file, path.name)
    path.write_bytes(b"the old picture")
    for size in (0, 100, len(whole) // 2, max(len(whole) - 700, 0), len(whole) - 1):
        with room_for(size), pytest.raises(FileError, match=f"a.{kind} cannot be written"):
            write_image(path, file)
        assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"the old picture"]
    with room_for(len(whole)):
        write_image(path, file)
    assert path.read_bytes() == whole


def test_several_outputs_move_only_after_the_hook(tmp_path):
    paths, seen = [tmp_path / "a", tmp_path / "inner" / "b"], []

    def write(hook):
        with writing(*paths, before_move=hook) as streams:
            for stream, data in zip(streams, (b"one", b"two"), strict=True):
                stream.write(data)

    def refuse(drafts):
        seen.extend(draft.read_bytes() for draft in drafts)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write(refuse)
    assert (seen, [each.name for each in tmp_path.rglob("*")]) == ([b"one", b"two"], ["inner"])
    write(None)
    assert [path.read_bytes() for path in paths] == seen


@pytest.mark.parametrize(
    ("source", "replaced", "expected"),
    [
        (0o600, None, 0o600),
        (0o640, None, 0o640),
        (0o604, None, 0o600),
        (0o444, None, 0o644),
        (0o666, None, 0o644),
        (0o644, 0o600, 0o600),
        (0o644, 0o664, 0o664),
        (0o640, 0o664, 0o660),
        (0o600, 0o644, 0o600),
    ],
)
@pytest.mark.parametrize("name", ["b.png", "b.tif"])
def test_an_images_mode(tmp_path, source, replaced, expected, name):
    write_image(tmp_path / "a.png", PIXELS[:4, :4])
    (tmp_path / "a.png").chmod(source)
    if replaced:
        (tmp_path / name).touch()
        (tmp_path / name).chmod(replaced)
    write_image(tmp_path / name, read_image(tmp_path / "a.png").with_pixels(PIXELS[4:8, :4]))
    assert mode(tmp_path / name) == expected


def test_a_draft_is_private_from_the_start(tmp_path):
    (source := tmp_path / "source").touch(0o600)
    with writing(tmp_path / "a", sources=[source]):
        assert [mode(each) for each in tmp_path.iterdir()] == [0o600, 0o600]


def test_another_group_gains_nothing(tmp_path, monkeypatch):
    (source := tmp_path / "source").touch(0o640)
    status = list(source.stat())
    status[stat.ST_GID] += 1

    def not_a_member(*_):
        raise PermissionError

    monkeypatch.setattr(os, "fchown", not_a_member)
    write_bytes(tmp_path / "a", b"", [os.stat_result(status)])
    assert mode(tmp_path / "a") == 0o600


def test_a_model_and_a_bare_array_keep_the_mode_that_they_replace(tmp_path):
    for name in ("tree.json", "a.png"):
        (tmp_path / name).touch(0o600)
    write_tree(tmp_path / "tree.json", shipped_tree())
    write_image(tmp_path / "a.png", ImageFile(PIXELS))
    assert [(mode(each), each.stat().st_size > 0) for each in tmp_path.iterdir()] == [
        (0o600, True)
    ] * 2


def test_only_a_file_is_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(FileError, match="not a file"):
        write_bytes(pipe, b"")
    assert pipe.is_fifo()
