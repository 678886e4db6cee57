"""The Denoise dashboard opens what lies under its folder, however large, and nothing else."""

import gc
import os
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import zarr
from scipy import ndimage

import denoise_lib as dl
from denoise_lib.core.errors import FileError
from denoise_lib.files import ImageFile, decode_image
from denoise_lib.files.confinement import FOLDER_VARIABLE
from denoise_lib.files.formats import planes, zarr_blocks
from denoise_lib.panels import DenoisePanel
from denoise_lib.pipeline.batch import windows
from denoise_lib.pipeline.viewer import opening

MOVIE = np.random.default_rng(0).normal(1000, 50, (600, 20, 24)).astype(np.uint16)


def median(values):
    return ndimage.median_filter(values, 3, mode="mirror", axes=(-2, -1))


@pytest.fixture
def panel(tmp_path, monkeypatch):
    """Started in ``lab``, beside which lies ``lab-private``."""
    for name in ("lab/data", "lab-private"):
        dl.write_image(tmp_path / name / "a.png", np.zeros((4, 4), np.uint8))
        dl.write_image(tmp_path / name / "a.ome.zarr", ImageFile(MOVIE[:3], axes="TYX"))
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "lab"))
    monkeypatch.chdir(tmp_path)
    panel = DenoisePanel("lab/data/a.png")
    panel.method.value = "median"
    return panel


def test_a_store_opens_by_any_of_its_names_and_is_downloaded(panel, tmp_path):
    Path("lab/link").symlink_to("data")
    for name in ("data/a.ome.zarr/", f'"{tmp_path}/lab/data/a.ome.zarr"', "link/a.ome.zarr"):
        panel.path.value = name
        assert (panel.worker.error, panel.image.name) == ("", "data/a.ome.zarr")
    name, data = panel.download.make(Quiet())
    assert shlex.split(panel.command.value)[2:5] == ["data/a.ome.zarr", "-o", name]
    assert name == "a-clean.ome.tif"
    np.testing.assert_array_equal(decode_image(data, name).pixels, median(MOVIE[:3]))


class Quiet:
    __call__ = post = staticmethod(lambda *_: None)


def test_nothing_outside_the_folder_opens(panel, tmp_path):
    Path("lab/file.png").symlink_to("../lab-private/a.png")
    Path("lab/folder").symlink_to("../lab-private")
    Path("lab/loop").symlink_to("loop")
    outside = ["../lab-private/a.png", "../lab-private/absent.png", f"{tmp_path}/lab-private/a.png"]
    outside += ["file.png", "folder/a.ome.zarr", "folder/../lab-private/a.png", "loop/../file.png"]
    for name in outside:
        panel.path.value = name
        assert "leads outside" in panel.worker.error, name
    assert panel.image.name == "a.png"


@pytest.mark.parametrize("part", ["0/c/1/0/0", "0", "zarr.json"])
def test_nor_does_a_store_with_a_link_that_leads_out(panel, tmp_path, part):
    (link := Path("lab/data/a.ome.zarr", part)).rename("lab/moved")
    link.symlink_to(tmp_path / "lab/moved")
    panel.path.value = "data/a.ome.zarr"
    assert not panel.worker.error
    link.unlink()
    link.symlink_to(tmp_path / "lab-private/a.ome.zarr" / part)
    panel.path.value = "data/a.ome.zarr"
    assert "a link that leaves" in panel.worker.error


@pytest.mark.parametrize(
    "level", ["../../../lab-private/a.ome.zarr/0", "{}/lab-private/a.ome.zarr/0"]
)
def test_nor_one_whose_header_points_out(panel, tmp_path, level):
    group = zarr.open_group("lab/data/a.ome.zarr")
    about = group.attrs["ome"]
    about["multiscales"][0]["datasets"][0]["path"] = level.format(tmp_path)
    group.attrs["ome"] = about
    panel.path.value = "data/a.ome.zarr"
    assert "damaged" in panel.worker.error and panel.image.name == "a.png"


def test_what_is_no_file_is_named(panel):
    os.mkfifo("lab/pipe.png")
    for name in ("absent.png", "pipe.png", "a\0b", "x" * 5000, "data"):
        panel.path.value = name
        assert ("is a folder" if name == "data" else "There is no file") in panel.worker.error


def test_a_large_series_is_previewed_from_a_few_of_its_planes(panel, monkeypatch):
    np.save("lab/movie.npy", MOVIE)
    starts, usual = set(), planes.read_span
    monkeypatch.setattr(planes, "read_span", lambda *a: starts.add(a[1]) or usual(*a))
    monkeypatch.setattr(opening, "HELD_BYTES", 1000)
    panel.path.value = "movie.npy"
    panel.planes.sliders[0].value = 302
    np.testing.assert_array_equal(panel.cleaned.stored, median(MOVIE[301]))
    assert len(starts) < len(MOVIE) / 3
    assert panel.download.layout.display == "none" and "Command" in panel.notes.value
    assert "Batch(['movie.npy']" in panel.python.value
    panel.path.value = "data/a.png"
    assert panel.download.layout.display is None and not panel.notes.value


def test_threads_share_a_large_file_which_closes_when_it_is_dropped(tmp_path, monkeypatch):
    monkeypatch.setattr(opening, "HELD_BYTES", 1000)
    np.save(tmp_path / "movie.npy", MOVIE)
    file = opening.open_for_viewing(tmp_path / "movie.npy")
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(
            list(pool.map((stack := file.pixels).frame, range(600))), MOVIE
        )
    del file
    gc.collect()
    with pytest.raises(FileError, match="is closed"):
        stack.frame(0)


def test_a_plane_over_the_limit_shows_its_middle(panel, monkeypatch):
    dl.write_image("lab/slide.ome.zarr", slide := MOVIE.reshape(500, 576))
    monkeypatch.setattr(opening, "HELD_BYTES", 1000)
    monkeypatch.setattr(zarr_blocks, "MAX_PIXELS", 200**2)
    monkeypatch.setattr(windows, "WHOLE_PIXELS", 200**2)
    monkeypatch.setattr(windows, "WINDOW_SIDE", 100)
    panel.path.value = "slide.ome.zarr"
    assert "from row 192, column 192 of 576 × 500" in panel.file_card.value
    np.testing.assert_array_equal(panel.cleaned.stored, median(slide[192:292, 192:292]))
    assert "-o slide-clean.ome.zarr" in panel.command.value
