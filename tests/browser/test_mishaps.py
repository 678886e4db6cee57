"""What every page does when it is reloaded, or loses its kernel or its server."""

import time
from contextlib import suppress

import numpy as np
import psutil
from PIL import Image
from playwright.sync_api import expect

KERNEL = "JSON.parse(document.getElementById('jupyter-config-data').text).kernelId"


def kill_kernel(page):
    """As the system does when memory runs out. Only that kernel has its id on its command line."""
    name = f"kernel-{page.evaluate(KERNEL)}.json"
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if any(word.endswith(name) for word in process.cmdline()):
                process.kill()


def drop(page, path, x, y):
    """Drag a file from the desktop, as the browser itself reports that."""
    browser = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": kind, "x": x, "y": y, "data": data})


def test_a_file_dropped_on_the_header_is_not_lost_to_a_reload(open_dashboard, tmp_path):
    page = open_dashboard("denoise")
    kernel = page.evaluate(KERNEL)
    Image.fromarray(np.zeros((20, 20), np.uint8)).save(tmp_path / "mine.png")
    drop(page, tmp_path / "mine.png", 700, 20)
    expect(page.locator(".dl-name")).to_have_text("mine.png")
    page.get_by_role("button", name="Side by side").click()
    expect(page.locator(".dl-cell:visible")).to_have_count(2)

    with page.expect_event("dialog") as asked:
        page.evaluate("setTimeout(() => location.reload())")
    asked.value.dismiss()
    page.get_by_role("button", name="Wipe").click()
    expect(page.locator(".dl-cell:visible")).to_have_count(1)  # so the kernel is still there

    with page.expect_event("dialog") as asked:
        page.evaluate("setTimeout(() => location.assign('/login'))")
    asked.value.accept()
    address, deadline = page.url.partition("/voila")[0].removesuffix("/login"), time.time() + 60
    while page.request.get(f"{address}/api/kernels/{kernel}").ok:
        assert time.time() < deadline
        time.sleep(0.2)


def test_a_page_says_when_its_kernel_or_its_server_has_stopped(launch, page):
    notice, body = page.locator(".dl-lost"), page.locator(".dl-body")
    with launch("dashboard", "--no-browser") as link:
        page.goto(link)
        expect(page.locator(".dl-cell canvas").first).to_be_visible()
        expect(notice).to_be_hidden()
        kill_kernel(page)
        expect(notice).to_contain_text("Python has stopped")
        expect(body).to_have_attribute("inert", "")
        page.reload()
        expect(page.locator(".dl-cell canvas").first).to_be_visible()
        expect(notice).to_be_hidden()
    expect(notice).to_contain_text("start denoise-lab again")
    expect(body).to_have_attribute("inert", "")
