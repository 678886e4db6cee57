"""The dashboard opens what lies under the folder in which its server was started."""

import re
from pathlib import Path

import numpy as np
from playwright.sync_api import expect

import denoise_lib as dl


def test_a_store_opens_by_its_path(open_dashboard):
    page = open_dashboard("denoise")
    box = page.get_by_label("Or a path")
    box.fill("../a.png")
    box.press("Enter")
    refusal = page.get_by_text("leads outside").inner_text()
    folder = Path(re.search("outside (.*), where", refusal)[1])
    assert (folder / "log.txt").exists()  # the server's, and not the folder of its notebooks
    planes = dl.ImageFile(np.zeros((3, 40, 50), np.uint8), axes="TYX")
    dl.write_image(folder / "data/a.ome.zarr", planes)
    box.fill("data/a.ome.zarr")
    box.press("Enter")
    expect(page.locator(".dl-name")).to_have_text("data/a.ome.zarr")
    expect(page.locator(".dl-outcome")).to_contain_text("This plane")
    expect(box).to_have_value("")
