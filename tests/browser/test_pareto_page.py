from pathlib import Path

from playwright.sync_api import expect

import denoise_lib as dl
from denoise_lib.bench.pareto import AXES
from denoise_lib.bench.runner import run_study
from denoise_lib.report.page import render_report

LABEL = "<img src=x onerror=document.title=1>"
CAMERA = "plot => plot._fullLayout.scene._scene.getCamera().eye.x"


def test_each_control_of_the_pareto_dashboard(open_dashboard):
    page = open_dashboard("pareto")
    plot, table = page.locator(".js-plotly-plot"), page.locator(".dl-table")
    expect(plot).to_contain_text("PSNR (dB) at density 0.1")
    expect(table).to_contain_text("idcnn ceiling")
    expect(table).to_contain_text(dl.METHODS["dbain"].summary)
    expect(page.get_by_text("“told” was given the true noise")).to_be_visible()
    page.set_viewport_size({"width": 1280, "height": 800})
    expect(plot).to_be_in_viewport(ratio=1)
    assert plot.bounding_box()["width"] * plot.bounding_box()["height"] > 1280 * 800 / 2

    before = plot.evaluate(CAMERA)
    for _ in range(10):  # the redraw for the new window size undoes a drag that it interrupts
        plot.hover(position={"x": 200, "y": 300})
        page.mouse.down()
        plot.hover(position={"x": 300, "y": 300})
        page.mouse.up()
        page.wait_for_timeout(300)
        if turned := plot.evaluate(CAMERA) != before:
            break
    assert turned

    gp = table.get_by_role("row").filter(has_text="gp").filter(has_not_text="fmpgf")
    page.get_by_role("button", name="Published").click()
    expect(gp).to_contain_text("31.58")
    page.get_by_role("slider").press("ArrowRight")
    expect(gp).to_contain_text("27.63")
    page.get_by_role("button", name="MAE").click()
    expect(gp).to_contain_text("2.521")
    expect(plot).to_contain_text("MAE at density 0.15")
    assert 2.5213 in plot.evaluate("plot => plot.data[1].x")
    page.get_by_role("checkbox", name="idcnn", exact=True).uncheck()
    expect(page.get_by_text("Equilibrium: 1.100, 1.904, 1.720.")).to_be_visible()

    def upload(text):
        file = {"name": "mine.csv", "mimeType": "text/csv", "buffer": text.encode()}
        page.locator("input[type=file]").set_input_files(file)

    upload("nothing")
    expect(page.locator(".dl-error")).to_contain_text("mine.csv is not a table of scores")
    upload("method,noise,level,mae\n" + "".join(f"{LABEL},{kind},0.15,0.5\n" for kind in AXES))
    expect(table.locator(".dl-marked")).to_have_text([f"{LABEL} 0.500 0.500 0.500 0.000 front"])
    assert not page.locator(".dl-panel img[src=x]").count()

    for button, words in (("CSV", "gp,2.5213,1.9043,1.7195"), ("LaTeX", "gp & $2.521$")):
        with page.expect_download() as download:
            page.get_by_role("button", name=button, exact=True).click()
        assert words in Path(download.value.path()).read_text(encoding="utf-8")


def test_the_report_draws_offline_and_labels_stay_text(page, tmp_path):
    noise = [dl.ImpulseNoise(kind, density) for kind in AXES for density in (0.1, 0.2)]
    methods = {f"</script>{LABEL}": "median", "noisy": "noisy"}
    study = dl.Study({"cat": dl.sample(size=24)}, noise, methods, metrics=["psnr"], title=LABEL)
    (path := tmp_path / "report.html").write_text(render_report(run_study(study)), "utf-8")
    page.goto(path.as_uri())
    curves = page.locator(".plot").first
    curves.scroll_into_view_if_needed()
    expect(curves.locator(".legendtext")).to_have_text(list(methods))

    page.get_by_text("Pareto front: PSNR").click()
    front = page.locator(".plot").last
    front.scroll_into_view_if_needed()
    expect(front.locator(".gtitle")).to_have_text("PSNR (dB) at density 0.1")
    rail = front.locator(".slider-rail-touch-rect")
    rail.click(position={"x": rail.bounding_box()["width"] - 4, "y": 10}, force=True)
    expect(front.locator(".gtitle")).to_have_text("PSNR (dB) at density 0.2")
    assert page.title() == LABEL
    assert not page.locator("img[src=x], .modebar-btn[data-title*=loud]").count()
