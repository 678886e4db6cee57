"""The Impulse explorer: each control is moved, and the page checked against the library."""

import numpy as np
import tifffile
from PIL import Image
from playwright.sync_api import expect

import denoise_lib as dl
from denoise_lib.files.trees import shipped_tree, write_tree
from denoise_lib.impulse.tree import Tree


def test_every_control(open_dashboard, canvas_pixels, tmp_path):
    page = open_dashboard("impulse")
    quality, nodes = page.locator(".dl-side .dl-table"), page.locator(".dl-tree .dl-node")

    def expect_result(clean, kind, density, method, model=None):
        noisy = dl.add_noise(clean, dl.ImpulseNoise(kind, density), rng=0)
        result = dl.denoise(noisy, method, model=model)
        expect(quality).to_contain_text(f"{dl.score(clean, result).psnr:.3f}")
        return noisy, result

    expect_result(dl.sample("chelsea"), "uniform", 0.1, "gp")
    expect(nodes).to_have_count(len(shipped_tree()))
    expect(page.locator(".dl-formula")).to_be_in_viewport(ratio=1)

    page.get_by_label("Picture", exact=True).select_option("text")
    expect_result(dl.sample("text"), "uniform", 0.1, "gp")
    clean = dl.sample("rocket", 96)
    Image.fromarray(clean).save(tmp_path / "own.png")
    page.locator("input[type=file]").first.set_input_files(tmp_path / "own.png")
    expect_result(clean, "uniform", 0.1, "gp")
    page.get_by_label("Noise", exact=True).select_option("correlated")
    page.get_by_role("slider").press("ArrowRight")
    noisy, result = expect_result(clean, "correlated", 0.11, "gp")

    page.get_by_role("button", name="Green").click()
    expect(page.locator(".dl-label").nth(1)).to_have_text("Flagged in green")
    canvas = page.locator(".dl-cell canvas").first
    drawn = canvas_pixels(3)
    top, left = np.argwhere(drawn[..., 3])[0]
    np.testing.assert_array_equal(drawn[top : top + 30, left : left + 96, :3], result[:30])
    canvas.click(position={"x": left + 20.6, "y": top + 70.6})
    expect(page.get_by_role("heading", name="Row 70, column 20, green")).to_be_visible()
    window = noisy[69:72, 19:22, 1].ravel().astype(int)
    expect(page.locator(".dl-window span")).to_have_text(list(map(str, window)))
    pc_dist = np.abs(window - window[4]).sum() / 255
    expect(nodes.filter(has_text="pc_dist").first).to_contain_text(f"{pc_dist:.3g}")

    page.get_by_label("Tree", exact=True).select_option("likelihood")
    expect_result(clean, "correlated", 0.11, "gp", shipped_tree("likelihood"))
    mine = Tree(("sub", "pc_dist", "median_dist"))
    write_tree(tmp_path / "mine.json", mine)
    page.locator("input[type=file]").last.set_input_files(tmp_path / "mine.json")
    expect_result(clean, "correlated", 0.11, "gp", mine)
    expect(nodes).to_have_count(3)

    page.get_by_label("Filter", exact=True).select_option(label=dl.METHODS["impulse"].full_name)
    expect_result(clean, "correlated", 0.11, "impulse")
    expect(page.locator(".dl-pixel-story")).to_be_visible()
    with page.expect_download() as arriving:
        page.get_by_role("button", name="Download the impulse probabilities").click()
    probability = tifffile.imread(arriving.value.path())
    assert probability[np.abs(noisy.astype(int) - clean) > 60].mean() > 0.9
