"""The safe defaults of the dashboard server."""

import http.client
import sys
import time
from urllib.parse import urljoin, urlsplit

import pytest
from playwright.sync_api import expect

from denoise_lib.server.folders import bundled, dashboard_names

DENOISE = "/voila/render/denoise.ipynb"


def get(link, path, *, token=True, **headers):
    address = urlsplit(link)
    connection = http.client.HTTPConnection(address.hostname, address.port, timeout=120)
    connection.request("GET", f"{path}?{address.query}" if token else path, headers=headers)
    response = connection.getresponse()
    response.text = response.read().decode()
    connection.close()
    return response


def test_the_link_is_local_and_leads_to_denoise_without_its_token(server):
    assert urlsplit(server).hostname == "127.0.0.1"
    assert get(server, "/").getheader("Location") == DENOISE


@pytest.mark.parametrize("path", ["/", DENOISE, f"{DENOISE}?token=wrong"])
def test_nothing_runs_without_the_token(server, path):
    assert get(server, path, token=False).getheader("Location").startswith("/login")
    locked = get(server, "/login", token=False)
    assert locked.status == 403 and "needs its link" in locked.text


def test_another_host_name_is_refused_even_with_the_token(server):
    assert get(server, DENOISE, Host="example.invalid").status == 403


@pytest.mark.parametrize(
    "path",
    [
        "/voila/render/../notebooks/00_start.ipynb",
        "/voila/render/missing.ipynb",
        "/voila/files/denoise.ipynb",
        "/voila/files/picture.png",
        "/voila/tree",
        "/voila/api/contents",
        "/notebooks/../pyproject.toml",
    ],
)
def test_only_the_dashboards_are_served(server, path):
    response = get(server, path)
    assert response.status == 404 and "https://" not in response.text


def test_the_browser_is_opened_with_a_link_that_works_once(launch, tmp_path):
    opened, browser = tmp_path / "opened", tmp_path / "browser.py"
    browser.write_text(f"import sys, os; os.symlink(sys.argv[1], {str(opened)!r})")
    with launch("dashboard", BROWSER=f"{sys.executable} {browser} %s") as link:
        deadline = time.monotonic() + 60
        while not opened.is_symlink() and time.monotonic() < deadline:
            time.sleep(0.1)
        ticket = "/open/" + opened.readlink().name
        assert "token" not in str(opened.readlink())
        assert urljoin(link, get(link, ticket, token=False).getheader("Location")) == link
        assert get(link, ticket, token=False).getheader("Location") == "/"


def test_the_header_links_the_dashboards_and_a_closed_tab_stops_its_kernel(server, page):
    policy = page.goto(server).headers["content-security-policy"]
    assert policy.startswith("default-src 'self'")
    expect(page.locator(".dl-cell canvas")).to_be_visible()
    links = page.get_by_role("navigation").get_by_role("link")
    expect(links).to_have_text([n.capitalize() for n in dashboard_names(bundled("dashboards"))])
    expect(links.first).to_have_attribute("aria-current", "page")
    links.first.click(trial=True)  # nothing lies over it
    expect(page.locator(".dl-promise")).to_contain_text("Find out what noise")
    with page.expect_download() as arriving:
        page.get_by_role("link", name="00_start.ipynb").click()
    assert "Start here" in arriving.value.path().read_text(encoding="utf-8")

    config = "JSON.parse(document.getElementById('jupyter-config-data').text)"
    kernel = "/api/kernels/" + page.evaluate(f"{config}.kernelId")
    assert get(server, kernel).status == 200
    assert get(server, kernel, token=False).status == 403
    page.close(run_before_unload=True)
    if not page.is_closed():
        page.wait_for_event("close")
    deadline = time.monotonic() + 60
    while get(server, kernel).status == 200 and time.monotonic() < deadline:
        time.sleep(0.2)
    assert get(server, kernel).status == 404
