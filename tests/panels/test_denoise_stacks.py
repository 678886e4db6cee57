"""The Denoise dashboard on stacks, series and deep pictures."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import denoise_lib as dl
from denoise_lib.core.progress import silent
from denoise_lib.files.images import decode_image
from denoise_lib.panels.denoise import DenoisePanel
from denoise_lib.pipeline.batch import Batch
from denoise_lib.pipeline.recipe import Recipe, read_recipe
from denoise_lib.views.pictures import display_range, to_display

RNG = np.random.default_rng(0)
STACK = RNG.poisson(np.reshape([300, 4000], (2, 1, 1)), (5, 2, 24, 30)).astype(np.uint16)
STACK[:, 0, 4, 5] = 30_000


@pytest.fixture
def panel(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dl.write_image("flat.png", np.zeros((4, 4), np.uint8))
    panel = DenoisePanel("flat.png")
    assert panel.planes.layout.display == panel.contrast.layout.display == "none"
    panel.method.value = "wiener"
    tifffile.imwrite("a.tif", STACK, imagej=True, metadata={"axes": "TCYX"})
    upload(panel, "a.tif")
    return panel


def upload(panel, name):
    panel.upload.receive(name, Path(name).read_bytes())
    assert not panel.worker.error


def shown(panel):
    return [picture[:, :] for picture in panel.viewer.pictures.values()]


def test_the_sliders_show_planes_of_the_whole_stack_s_result(panel):
    time, channel = panel.planes.sliders
    assert [(s.description, s.max) for s in (time, channel)] == [("Time point", 5), ("Channel", 2)]
    channel.value, time.value = 2, 4
    limits, result = panel.contrast.limits, dl.denoise(STACK, "wiener", axes="TCYX")
    expected = [to_display(pixels[3, 1], limits) for pixels in (STACK, result)]
    np.testing.assert_array_equal(shown(panel), expected)
    assert "This plane" in panel.outcome.value and "5 time points" in panel.file_card.value


@pytest.mark.parametrize(
    ("name", "metadata", "expected"),
    [
        ("b.ome.tif", {"Channel": {"Name": ["DAPI", "GFP µ"]}}, ["DAPI", "GFP µ"]),
        ("b.ome.tif", {}, []),
        ("b.tif", {"Labels": ["DAPI", "<b>GFP"] * 5}, ["DAPI", "<b>GFP"]),
        ("b.tif", {"Labels": [f"plane {n}" for n in range(10)]}, []),
        ("b.tif", {"Labels": ["ab"]}, []),
    ],
)
def test_channels_go_by_the_names_in_their_file(panel, name, metadata, expected):
    tifffile.imwrite(name, STACK, imagej=name == "b.tif", metadata={"axes": "TCYX"} | metadata)
    upload(panel, name)
    _, channel, *labels = panel.planes.children
    names = [label.value for label in labels]
    channel.value = 2
    assert names + [label.value for label in labels] == expected


def test_each_channel_keeps_a_typed_contrast(panel):
    contrast, (time, channel) = panel.contrast, panel.planes.sliders
    contrast.white.value, contrast.black.value = 30_000, 12.5
    channel.value, time.value = 2, 2
    assert 3700 < contrast.black.value < contrast.white.value < 4300
    channel.value = 1
    np.testing.assert_array_equal(shown(panel)[0], to_display(STACK[1, 0], (12.5, 30_000)))
    assert contrast.limits == (12.5, 30_000)


def test_a_series_that_brightens_is_never_blank_and_auto_fits_a_plane(panel):
    series = (np.reshape([1, 4, 16], (3, 1, 1)) * (dl.sample("camera", 32) + 300.0)).astype("u2")
    tifffile.imwrite("b.tif", series, imagej=True, metadata={"axes": "TYX"})
    upload(panel, "b.tif")
    panel.planes.sliders[0].value = 3
    assert np.mean(shown(panel)[0] == 255) < 0.05
    panel.contrast.auto.click()
    assert panel.contrast.limits == display_range(series[2])
    low, high = panel.contrast.limits
    panel.contrast.slider.value = (250, 749)
    assert panel.contrast.limits == pytest.approx((low, high - (high - low) / 500))


def test_the_probabilities_of_every_plane_download(panel):
    series = np.stack([dl.sample("camera", 48)] * 3)
    hit = dl.add_noise(series.reshape(-1, 48), dl.ImpulseNoise("salt", 0.1), 0).reshape(
        series.shape
    )
    tifffile.imwrite("b.tif", hit, imagej=True, metadata={"axes": "TYX"})
    panel.method.value = "impulse"
    upload(panel, "b.tif")
    name, data = panel.download_map.make(silent)
    assert np.mean((decode_image(data, name).pixels > 0.5) == (hit != series)) > 0.98


def test_an_ome_file_keeps_its_suffix_and_hot_pixels_do_not_hide_the_removed_grain(panel):
    tifffile.imwrite("b.ome.tif", STACK, metadata={"axes": "TCYX"})
    upload(panel, "b.ome.tif")
    panel.method.value, panel.view.value = "auto", "Removed"
    assert panel.command.value.endswith("-o b-clean.ome.tif")
    assert panel.download_defects.make(silent)[0] == "b-defects.tif"
    assert shown(panel)[0].std() > 25


def test_the_recipe_replays_the_download(panel):
    panel.strength.value = 0.7
    Path("recipe.toml").write_bytes(panel.download_recipe.make(silent)[1])
    assert read_recipe("recipe.toml") == Recipe(method="wiener", strength=0.7)
    list(Batch(["a.tif"], "b.tif", read_recipe("recipe.toml")).run())
    assert saved(panel)[1] == Path("b.tif").read_bytes() != Path("a.tif").read_bytes()


def saved(panel):
    messages = []
    panel.download.send = lambda message, buffers=(): messages.append((message, b"".join(buffers)))
    panel.download.click()
    return messages[-1][0]["name"], b"".join(chunk for _, chunk in messages)


def test_bad_pixels_are_named_and_their_map_is_offered(panel):
    panel.viewer.pixel = (4, 5)
    assert "bad in every frame" in panel.pixel_story.value
    name, data = panel.download_defects.make(silent)
    assert np.argwhere(decode_image(data, name).pixels).tolist() == [[0, 4, 5]]
    assert panel.download_defects.layout.display is None
    panel.planes.sliders[1].value = 2
    assert panel.download_defects.layout.display == "none"


def test_every_series_is_shown_and_saved(panel):
    pages = [STACK[0, 1], STACK[:, 1, :9]]
    with tifffile.TiffWriter("b.tif") as writer:
        for pixels in pages:
            writer.write(pixels)
    panel.method.value = "median"
    upload(panel, "b.tif")
    assert not panel.planes.sliders
    panel.planes.series.value = 1
    assert (shown(panel)[0].shape, panel.planes.sliders[0].max) == ((9, 30), 5)
    name, data = saved(panel)
    exec(panel.python.value, {})
    assert Path(name).read_bytes() == data
    expected = dl.denoise(pages[1], "median", axes="QYX")
    np.testing.assert_array_equal(tifffile.imread(name, series=1), expected)


def test_inks_are_shown_one_at_a_time(panel):
    Image.new("CMYK", (9, 7), (10, 20, 30, 40)).save("ink.tif")
    upload(panel, "ink.tif")
    panel.planes.sliders[0].value = 4
    assert (shown(panel)[0] == 40).all() and "CMYK" in panel.file_card.value


def test_an_upload_over_a_gigabyte_is_refused_before_it_is_sent(panel):
    replies = []
    panel.upload.send = replies.append
    begin = {"kind": "begin", "id": 1, "name": "big.tif", "size": 10**9 + 1}
    panel.worker.guard(panel.upload._on_message)(None, begin, [])
    assert "big.tif is over 1 GB" in panel.worker.error
    assert replies == [{"id": 1, "offset": None}]
