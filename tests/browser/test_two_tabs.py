"""Two tabs of one browser, on one dashboard."""

import re

from PIL import Image
from playwright.sync_api import expect

import denoise_lib as dl


def test_what_one_tab_opens_sets_or_closes_leaves_the_other_alone(open_dashboard, tmp_path):
    first = open_dashboard("denoise")
    second = first.context.new_page()
    second.goto(first.url)
    tabs = {first: ("chelsea", "median"), second: ("rocket", "gp")}
    expected = {}
    for tab, (name, method) in tabs.items():
        noisy = dl.add_noise(dl.sample(name, 48), dl.ImpulseNoise("uniform", 0.1), rng=0)
        expected[tab] = dl.denoise(noisy, method)
        Image.fromarray(noisy).save(tmp_path / "same-name.png")
        tab.locator("input[type=file]").set_input_files(tmp_path / "same-name.png")
        expect(tab.locator(".dl-name")).to_have_text("same-name.png")
        option = tab.get_by_label("Method").locator("option", has_text=re.compile(f"^{method}:"))
        tab.get_by_label("Method").select_option(option.inner_text())
        expect(tab.locator(".dl-code").last).to_contain_text(method)

    for tab in tabs:
        with tab.expect_download() as arriving:
            tab.get_by_role("button", name="Download the clean file").click()
        arriving.value.save_as(tmp_path / "clean.png")
        assert (dl.read_image(tmp_path / "clean.png").pixels == expected[tab]).all()
        with tab.expect_event("close"):
            tab.close(run_before_unload=True)
