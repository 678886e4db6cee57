import json

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

import denoise_lib as dl
from denoise_lib.core.errors import InputError
from denoise_lib.files.images import encode_image
from denoise_lib.panels import transfer
from denoise_lib.panels.explore import explore, pick_image
from denoise_lib.panels.picker import ImagePicker
from denoise_lib.panels.viewer import Viewer
from denoise_lib.panels.worker import Worker
from denoise_lib.views.theme import figure


def sent(layer, index=0):
    picture = layer["pictures"][index]
    return np.frombuffer(picture["data"], np.uint8).reshape(picture["height"], picture["width"])


def test_of_a_huge_picture_only_an_overview_and_the_part_in_view_are_sent():
    huge = np.random.default_rng(0).integers(0, 256, (3000, 2000), np.uint8)
    viewer = Viewer({"Huge": huge})
    assert sent(viewer.scene).size < huge.size / 10 and not viewer.detail
    viewer.region = [100, 200, 400, 700, 1]
    np.testing.assert_array_equal(sent(viewer.detail), huge[100:400, 200:700])


def test_pictures_share_one_display_range_and_one_size():
    ramp = np.tile(np.arange(0, 4000, 100, dtype=np.uint16), (5, 1))
    viewer = Viewer({"Full": ramp, "Half": ramp // 2}, pixel=(4, 30))
    assert sent(viewer.scene, 1).max() == pytest.approx(sent(viewer.scene, 0).max() / 2, abs=4)
    viewer.show({"Smaller": ramp[:, :20]})
    assert viewer.pixel is None
    with pytest.raises(InputError, match="one size"):
        viewer.show({"A": ramp, "B": ramp.T})


def test_an_upload_stays_in_its_folder_and_is_gone_after_reading():
    got = []
    upload = transfer.Upload(Worker(), "Open", lambda p: (p, p.read_bytes()), got.append)
    upload.receive("../a.bin", b"abc")
    [(path, data)] = got
    assert (path.name, data) == ("a.bin", b"abc")
    assert path.parent.name.startswith("denoise-lab-") and not path.parent.exists()


def test_an_upload_over_the_limit_is_refused_before_it_is_sent(monkeypatch):
    monkeypatch.setattr(transfer, "MAX_UPLOAD_BYTES", 2)
    worker, got = Worker(), []
    transfer.Upload(worker, "Open", str, got.append).receive("big.tif", b"abc")
    assert not got and worker.error.startswith("big.tif is over")


def test_the_picker_takes_samples_and_uploads():
    worker = Worker()
    picker = ImagePicker(worker, "camera", size=32, grey=True)
    np.testing.assert_array_equal(picker.value, dl.sample("camera", 32))
    for level in (10, 20):  # the same name twice
        picker.upload.receive("a.png", encode_image(np.full((40, 9, 4), level, np.uint8), "a.png"))
        assert picker.choice.value == "a.png"
        np.testing.assert_array_equal(picker.value, np.full((32, 9), level))
    picker.upload.receive("notes.png", b"words")
    assert worker.error.startswith("notes.png is not an image") and picker.choice.value == "a.png"


def test_explore_shows_every_kind_of_result_and_reuses_its_widgets():
    def look(image, gain, pixel):
        value = int(image[pixel]) * gain
        plot, table = figure(go.Scatter(y=[value])), pd.DataFrame({"value": [value]})
        return {"Picture": image}, plot, table, f"<{value}>"

    panel = explore(look, image=pick_image("camera", 16), gain=(1, 5), pixel=(0, 0))
    viewer, plot, table, text = widgets = panel.outputs.children
    panel.set(image="coins", gain=2, pixel=(3, 4))
    value = 2 * int(dl.sample("coins", 16)[3, 4])
    assert panel.outputs.children == widgets
    np.testing.assert_array_equal(sent(viewer.scene), dl.sample("coins", 16))
    assert json.loads(plot.spec)["data"][0]["y"] == [value]
    assert f">{value}</td>" in table.value and f"&lt;{value}&gt;" in text.value
    panel.controls["gain"].value = 4
    assert panel.result[-1] == f"<{2 * value}>"


def test_counts_far_below_white_are_stretched_and_say_so():
    picker, counts = ImagePicker(Worker()), dl.sample("camera", 32) + np.uint16(1000)
    picker.upload.receive("a.tif", encode_image(counts, "a.tif"))
    assert picker.choice.value == "a.tif (stretched)" and np.ptp(picker.value) > 200


def test_a_click_outside_a_smaller_picture_moves_to_its_middle():
    def look(image, pixel):
        return {"Picture": image}, str(image[pixel])

    panel = explore(look, image=pick_image("camera", 64), pixel=(50, 50))
    small = np.arange(64, dtype=np.uint8).reshape(8, 8)
    panel.controls["image"].upload.receive("a.png", encode_image(small, "a.png"))
    assert panel.result[1] == str(small[4, 4])


def test_results_are_hidden_from_a_failure_until_the_next_success():
    def look(height):
        if height == 4:
            raise InputError("Too high.")
        return str(height)

    panel = explore(look, height=(0, 4))
    for height, has_failed in ((4, True), (3, False)):
        panel.set(height=height)
        assert ("dl-failed" in panel._dom_classes) == has_failed


def test_a_download_is_made_once_and_with_the_last_settings():
    setting, files = ["old"], []

    def make(task):
        chosen = setting[0]
        button.click()  # the second click of a double one
        if chosen == "old":
            setting[0] = "new"
            button.renew()
        return chosen, b""

    button = transfer.Download(Worker(), "Save", make)
    button.send = lambda message, buffers=(): files.append(message["name"])
    button.click()
    assert files == ["new"]
