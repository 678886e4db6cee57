"""What pip and conda are told to install."""

import re
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
NEEDED = [Requirement(line) for line in PROJECT["dependencies"]]
RUN_BY_OTHERS = {"ipykernel": "Voilà's kernel", "pywavelets": "scikit-image's wavelet filter"}


def test_the_library_imports_what_it_requires():
    text = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("denoise_lib/**/*.py"))
    owners = packages_distributions()
    modules = set(re.findall(r"^ *(?:from|import) (\w+)", text, re.MULTILINE))
    imported = {canonicalize_name(name) for module in modules for name in owners.get(module, ())}
    assert {canonicalize_name(each.name) for each in NEEDED} - imported == RUN_BY_OTHERS.keys()


@pytest.mark.parametrize(
    ("name", "platform", "machine", "good", "bad"),
    [
        ("numba", "darwin", "x86_64", "0.62.1", "0.63.0"),  # the last with a wheel there
        ("llvmlite", "darwin", "x86_64", "0.45.1", "0.46.0"),
        ("numba", "darwin", "arm64", "0.68.1", "1.0"),
        ("llvmlite", "linux", "x86_64", "0.50.0", "1.0"),
    ],
)
def test_the_compiler_is_bounded(name, platform, machine, good, bad):
    allowed, system = SpecifierSet(), {"sys_platform": platform, "platform_machine": machine}
    for each in NEEDED:
        if each.name == name and (not each.marker or each.marker.evaluate(system)):
            allowed &= each.specifier
    assert good in allowed and bad not in allowed


def test_conda_installs_the_same_versions():
    renamed = {"astropy": "astropy-base", "dask": "dask-core"}
    lines = re.findall(r"^  - ([\w-]+[<>]\S+)", (ROOT / "environment.yml").read_text(), re.M)
    conda = {canonicalize_name(each.name): each.specifier for each in map(Requirement, lines)}
    for each in (each for each in NEEDED if not each.marker):
        assert conda.get(renamed.get(each.name, each.name)) == each.specifier, each.name
