"""Redraw the manual's pictures: all of them, or those named. It needs Chromium on the PATH.

They show scikit-image's samples and our own simulation, as today's code cleans them.
"""

import io
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from playwright.sync_api import Page, expect, sync_playwright

import denoise_lib as dl
from denoise_lib.training.simulation.specimens import specimen

HERE = Path(__file__).parent
COMMAND = Path(sys.executable).with_name("denoise-lab")
PATIENCE = 300_000  # milliseconds, which leaves time for the compiler
GAP, CAPTION = 8, 26

running = ExitStack()


def side_by_side(pictures: dict[str, np.ndarray]) -> Image.Image:
    """Square pictures on the 0–255 scale, each under its caption."""
    side = len(next(iter(pictures.values())))
    sheet = Image.new("RGB", (len(pictures) * (side + GAP) - GAP, CAPTION + side), "white")
    for number, (caption, picture) in enumerate(pictures.items()):
        left = number * (side + GAP)
        sheet.paste(Image.fromarray(picture.clip(0, 255).astype(np.uint8)), (left, CAPTION))
        ImageDraw.Draw(sheet).text((left, 3), caption, "black", ImageFont.load_default(16))
    return sheet


def photos() -> Image.Image:
    truth = dl.sample("chelsea", 220)
    noisy = dl.add_noise(truth, dl.GaussianNoise(12, clip=True), rng=0)
    cleaned = {strength: dl.denoise(noisy, strength=strength) for strength in (1, 2)}
    removed = {
        f"Removed at strength {strength}": 128 + 6 * (noisy.astype(float) - result).mean(axis=-1)
        for strength, result in cleaned.items()
    }
    return side_by_side({"Noisy": noisy, "Cleaned": cleaned[1]} | removed)


def time_lapse() -> tuple[np.ndarray, np.ndarray]:
    """A drifting specimen, and its counts on a camera with about eight photons at the peak."""
    light = specimen(304, np.random.default_rng(10))
    truth = 100 + 4 * (0.3 + 8 * np.stack([light[:288, t : t + 288] for t in range(8)]))
    camera = [dl.PhotonNoise(gain=4, offset=100, read=2), dl.Digitised()]
    return truth, dl.add_noise(truth, camera, rng=0, axes="TYX").astype(np.uint16)


def microscopy() -> Image.Image:
    truth, noisy = time_lapse()
    cleaned = dl.denoise(noisy, axes="TYX", dtype="float32")
    stacks = {"One frame": noisy, "Cleaned": cleaned, "The truth": truth}
    return side_by_side({name: 6 * (stack[4] - 100.0) for name, stack in stacks.items()})


@cache
def page() -> Page:
    playwright = running.enter_context(sync_playwright())
    browser = playwright.chromium.launch(
        executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"]
    )
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.set_default_timeout(PATIENCE)
    page.on("dialog", lambda dialog: dialog.accept())
    expect.set_options(timeout=PATIENCE)
    return page


def screenshot() -> Image.Image:
    page().mouse.move(0, 0)
    page().wait_for_timeout(2000)
    expect(page().locator(".dl-status[aria-busy=true]")).to_have_count(0)
    return Image.open(io.BytesIO(page().screenshot()))


def report() -> Image.Image:
    folder = Path(running.enter_context(TemporaryDirectory()))
    dl.write_image(folder / "timelapse.ome.tif", dl.ImageFile(time_lapse()[1], axes="TYX"))
    words = "run timelapse.ome.tif -o cleaned/ --float --report cleaned/report.html"
    subprocess.run([COMMAND, *words.split()], cwd=folder, check=True)
    page().goto((folder / "cleaned/report.html").as_uri())
    return Image.open(io.BytesIO(page().screenshot(full_page=True)))


@contextmanager
def served() -> Iterator[str]:
    command = [COMMAND, "dashboard", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            links = (re.search(r"http://\S+token=\w+", line) for line in server.stdout or ())
            yield next(filter(None, links)).group()
        finally:
            server.terminate()


@cache
def link() -> str:
    return running.enter_context(served())


def dashboard(name: str) -> Page:
    page().goto(link().replace("?", f"voila/render/{name}.ipynb?"))
    page().locator(".dl-status[aria-busy=false]").wait_for(state="attached")
    return page()


def denoise() -> Image.Image:
    expect(dashboard("denoise").locator(".dl-outcome")).to_contain_text("changed")
    return screenshot()


def impulse() -> Image.Image:
    dashboard("impulse").locator(".dl-tree .dl-node").first.wait_for()
    return screenshot()


def evolve() -> Image.Image:
    dashboard("evolve").get_by_role("button", name="Start").click()
    expect(page().locator(".dl-outcome")).to_contain_text("100")
    expect(page().get_by_role("button", name="Start")).to_be_enabled()
    return screenshot()


def ensemble() -> Image.Image:
    curve = dashboard("ensemble").locator(".scatterlayer .trace").first
    expect(curve.locator(".point")).to_have_count(12)
    return screenshot()


def pareto() -> Image.Image:
    dashboard("pareto").locator(".js-plotly-plot canvas").first.wait_for()
    return screenshot()


if __name__ == "__main__":
    with running:
        for draw in (photos, microscopy, report, denoise, impulse, evolve, ensemble, pareto):
            if draw.__name__ in sys.argv[1:] or not sys.argv[1:]:
                draw().save(HERE / f"{draw.__name__}.webp", quality=75, method=6)
