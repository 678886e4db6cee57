"""The shared widgets in JupyterLab, as ``denoise-lab notebooks`` opens it."""

import os
import re

import nbformat
from playwright.sync_api import expect

CELL = """
import plotly.graph_objects as go
import denoise_lib as dl
from denoise_lib.panels.explore import explore, pick_image
from denoise_lib.views import html
from denoise_lib.views.theme import figure

def look(image, height):
    if height == 4:
        raise dl.DenoiseError("Too high.")
    bars = figure(go.Bar(y=[height]), title=f"Height {height}", height=150)
    tiles = html.tiles({"Height": height})
    return {"Picture": image}, tiles, bars, figure(go.Bar(y=[1]), height=150)

explore(look, image=pick_image("camera", 32), height=(0, 4))
"""

IMPATIENT = """{
    const usual = AbortSignal.timeout.bind(AbortSignal);
    AbortSignal.timeout = (milliseconds) => usual(milliseconds == 2000 ? 0 : milliseconds);
}"""


NOTEBOOKS = os.getenv("LAB_NOTEBOOKS", "impulse_0[38]*")
"""Between them these two have viewers, tables and a 3D plot. ``*`` runs all the notebooks."""

IS_PAINTED = """canvas => canvas.width > 0 && new Set(
    canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data
).size > 1"""


def expect_drawn(panel):
    """Each viewer has a picture and each plot its axes. Returns how many there are."""
    panel.scroll_into_view_if_needed()
    expect(panel.locator(".dl-status")).to_have_attribute("aria-busy", "false")
    expect(panel.locator(".dl-error")).to_be_hidden()
    viewers, plots = (panel.locator(f".dl-{kind}:visible").all() for kind in ("viewer", "plot"))
    for viewer in viewers:
        canvas = viewer.locator("canvas").first.element_handle()
        panel.page.wait_for_function(IS_PAINTED, arg=canvas)
    for plot in plots:
        expect(plot.locator(".main-svg").first).to_be_visible()
    return len(viewers + plots)


def test_run_all_draws_everything_on_a_slow_processor(launch, page, tmp_path):
    folder, drawn = tmp_path / "notebooks", 0
    processor, cells = page.context.new_cdp_session(page), page.locator(".jp-CodeCell")
    settings = {"JUPYTER_CONFIG_DIR": str(tmp_path / "settings")}
    with launch("notebooks", folder, "--no-browser", **settings) as link:
        for path in sorted(folder.glob(f"{NOTEBOOKS}.ipynb")):
            code = [c.source for c in nbformat.read(path, 4).cells if c.cell_type == "code"]
            page.goto(re.sub(r"/lab[^?]*\?", f"/doc/tree/{path.name}?", link))
            expect(page.get_by_text("Python 3 (Denoise Lab) | Idle")).to_be_visible()
            page.get_by_role("menuitem", name="Run", exact=True).click()
            processor.send("Emulation.setCPUThrottlingRate", {"rate": 4})
            page.locator(".lm-Menu [data-command='runmenu:run-all']").click()
            for number in range(len(code)):
                expect(cells.locator(".jp-InputPrompt").nth(number)).to_have_text(
                    f"[{number + 1}]:"
                )
            processor.send("Emulation.setCPUThrottlingRate", {"rate": 1})
            for number, source in enumerate(code):
                if re.search(r"\bexplore\(|Panel\(", source):
                    drawn += expect_drawn(cells.nth(number).locator(".dl-panel"))
        page.goto("about:blank")
    assert drawn >= 2


def test_an_edited_notebook_opens_and_its_widgets_work(launch, page, tmp_path):
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    edited = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(CELL)], metadata=kernel)
    nbformat.write(edited, tmp_path / "00_start.ipynb")
    settings = {"JUPYTER_CONFIG_DIR": str(tmp_path / "settings")}
    large = []
    page.on("websocket", lambda s: s.on("framereceived", lambda f: large.append(len(f) > 10**6)))

    # As on a machine so busy that anywidget gives up waiting for every script.
    page.add_init_script(IMPATIENT)
    with launch("notebooks", tmp_path, "--no-browser", **settings) as link:
        page.goto(link)
        expect(page.get_by_text("Python 3 (Denoise Lab) | Idle")).to_be_visible()
        page.get_by_role("button", name="Run this cell and advance").first.click()
        expect(page.locator(".dl-plot .bars")).to_have_count(2)
        expect(page.locator(".dl-button").last).to_have_css("border-radius", "6px")
        expect(page.locator(".dl-tiles")).to_have_css("display", "flex")
        expect(page.locator(".dl-tile dt")).to_have_css("float", "none")
        expect(page.get_by_text("Jupyter news")).to_have_count(0)

        page.locator(".noUi-handle").press("ArrowRight")
        expect(page.locator(".gtitle")).to_have_text("Height 3")
        assert sum(large) == 1  # plotly.js, once for two plots and an update
        titles = page.locator(".modebar-btn").evaluate_all("all => all.map(b => b.dataset.title)")
        assert titles and not [t for t in titles if "cloud" in t.lower() or "share" in t.lower()]

        page.locator(".dl-stage").press("1")  # JupyterLab would make the cell a heading
        expect(page.locator(".dl-tools output")).to_have_text("100%")
        page.locator(".noUi-handle").press("ArrowRight")
        expect(page.locator(".dl-error")).to_contain_text("Too high.")
        expect(page.locator(".dl-tiles")).to_be_hidden()
        page.goto("about:blank")
