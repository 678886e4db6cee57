"""What a read-only install must do for a user with an empty home folder. Run by .ci/wheel."""

import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from importlib.metadata import packages_distributions, requires
from pathlib import Path
from urllib.error import URLError
from urllib.request import urlopen

import numpy as np
import pytest
from playwright.sync_api import expect

import denoise_lib as dl

PACKAGE = Path(dl.__file__).parent
SOURCE = Path(__file__).parent.parent


def denoise_lab(*arguments, **environment):
    command = [Path(sys.executable).with_name("denoise-lab"), *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def fetch_once_listening(link):
    for _ in range(120):
        with suppress(URLError), urlopen(link) as response:
            return response.read()
        time.sleep(0.5)
    return b""


def cached_kernels():
    return {path: path.stat().st_mtime_ns for path in Path.home().rglob("*.nbc")}


def test_the_package_is_installed_and_read_only():
    assert PACKAGE.is_relative_to(sys.prefix)
    with pytest.raises(PermissionError):
        (PACKAGE / "probe").touch()


@pytest.mark.parametrize("folder", ["denoise_lib", "dashboards", "notebooks"])
def test_no_file_is_left_out(folder):
    place = PACKAGE if folder == PACKAGE.name else PACKAGE / folder
    names = [path.relative_to(SOURCE / folder) for path in (SOURCE / folder).rglob("*.*")]
    wanted = [name for name in names if not any(p.startswith((".", "__pyc")) for p in name.parts)]
    assert wanted
    assert [name for name in wanted if not (place / name).exists()] == []


def test_every_import_is_declared():
    def plain(name):
        return re.match(r"[\w-]+", name)[0].lower().replace("_", "-")

    sources = [*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.ipynb")]
    text = "".join(path.read_text(encoding="utf-8") for path in sources)
    imported = set(re.findall(r'^[ "]*(?:from|import) (\w+)', text, re.MULTILINE))
    declared = {"denoise-lab", "distributed", *map(plain, requires("denoise-lab"))}
    owners = packages_distributions()
    foreign = imported & owners.keys() - sys.stdlib_module_names
    assert [name for name in foreign if declared.isdisjoint(map(plain, owners[name]))] == []


def test_a_file_is_denoised_and_the_second_run_compiles_nothing(tmp_path):
    image = dl.sample("chelsea", 128)
    noisy = dl.add_noise(image, dl.ImpulseNoise("uniform", 0.1), rng=0)
    dl.write_image(source := tmp_path / "noisy.png", noisy)
    caches = []
    for output in (tmp_path / "first.png", tmp_path / "second.png"):
        run = denoise_lab("run", source, "-o", output)
        said = [line.split()[0] for line in run.stderr.splitlines()]
        assert (run.returncode, said) == (0, [] if caches else ["Compiling"])
        assert dl.score(image, dl.read_image(output).pixels).psnr > 35
        caches.append(cached_kernels())
    assert caches[0] and caches[0] == caches[1]


@pytest.mark.parametrize("command", ["methods", "dashboard", "notebooks"])
def test_with_nowhere_to_write_one_line_says_so(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = denoise_lab(command, HOME=str(PACKAGE))
    assert run.returncode == 1
    assert run.stderr.count("\n") == 1 and "Set HOME" in run.stderr


def test_the_dashboard_shows_a_picture(open_dashboard, canvas_pixels):
    page = open_dashboard("denoise")
    expect(page.locator(".dl-cell canvas").first).to_be_visible()
    assert len(np.unique(canvas_pixels()[..., :3])) > 100


def test_the_copied_notebooks_open_and_run(launch, tmp_path):
    with launch("notebooks", tmp_path, "--no-browser") as link:
        assert b"JupyterLab" in fetch_once_listening(link)
    for paper in ("impulse", "ensemble"):
        first = min(tmp_path.glob(f"{paper}_*.ipynb"))
        assert os.access(first, os.W_OK)
        run = [sys.executable, "-m", "nbconvert", "--to=notebook", "--execute", first]
        subprocess.run(run, check=True)
