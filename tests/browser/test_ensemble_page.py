import numpy as np
from playwright.sync_api import expect

import denoise_lib as dl
from denoise_lib.files.images import encode_image
from denoise_lib.files.tunings import shipped_tuning

NLM, FOE, ENSEMBLE = 1, 2, 3
NEXT_FRAME = "() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def test_each_control_of_the_ensemble_dashboard(open_dashboard, canvas_pixels):
    page = open_dashboard("ensemble")
    sigma, sigma_nl = page.get_by_role("slider").all()
    curve, weights = (page.locator(".js-plotly-plot").nth(n) for n in range(2))
    tiles = page.locator(".dl-tile")
    for true_then_estimated in range(2):
        trace = curve.locator(".scatterlayer .trace").nth(true_then_estimated)
        expect(trace.locator(".point")).to_have_count(12)
    expect(page.get_by_text("Blind: trust in NLM")).to_be_visible()

    def gap_to(member):
        page.evaluate(NEXT_FRAME)
        gap = canvas_pixels(ENSEMBLE).astype(int) - canvas_pixels(member)
        return np.abs(gap[30:-30]).mean()

    sigma_nl.press("Home")
    expect(tiles).to_contain_text(["0.00", "1.00", "1.00"])
    assert gap_to(NLM) < gap_to(FOE) / 3
    sigma_nl.press("End")
    expect(tiles).to_contain_text(["1.00", "0.00", "24.97"])
    assert gap_to(FOE) < gap_to(NLM) / 3

    sigma.press("Home")
    noisy_psnr = page.get_by_role("row").filter(has_text="Noisy")
    expect(noisy_psnr).to_contain_text("34.1")  # 20 log(255 / 5)
    page.get_by_role("button", name="Use the learned value").click()
    expect(page.get_by_text(f"σ_NL = {shipped_tuning().sigma_nl(5):.3g}")).to_be_visible()

    expect(weights).to_contain_text("(128, 128)")
    page.locator(".dl-cell canvas").first.click(position={"x": 100, "y": 50})
    expect(weights).not_to_contain_text("(128, 128)")

    before = [canvas_pixels(n) for n in (0, 9)]
    page.keyboard.press("+")
    page.evaluate(NEXT_FRAME)
    assert all((canvas_pixels(n) != old).any() for n, old in zip((0, 9), before, strict=True))

    page.get_by_role("combobox").select_option("chelsea")
    page.wait_for_function(
        """() => { const c = document.querySelectorAll(".dl-cell canvas")[3];
        const [r, , b] = c.getContext("2d").getImageData(c.width / 2, c.height / 2, 1, 1).data;
        return r != b; }"""
    )
    data = encode_image(dl.sample("brick", 40), "own.png")
    page.locator("input[type=file]").set_input_files(
        {"name": "own.png", "mimeType": "image/png", "buffer": data}
    )
    expect(weights).to_contain_text("(20, 20)")
