"""Each package names what is public. Notebooks and the manual use nothing else."""

import inspect
import json
import pkgutil
import re
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("*/*.ipynb"))]
PACKAGES = [".".join(p.parent.relative_to(ROOT).parts) for p in ROOT.glob("denoise_lib/**/*.pyi")]


def public(package):
    return import_module(package).__all__ if package in PACKAGES else ()


def is_public(dotted):
    """A package, a name that one lists, or a member of a module or class that one lists."""
    parts = dotted.split(".")
    package = max(n for n in range(1, len(parts) + 1) if ".".join(parts[:n]) in PACKAGES)
    return package == len(parts) or parts[package] in public(".".join(parts[:package]))


def names_in(page):
    text = page.read_text(encoding="utf-8")
    if page.suffix == ".ipynb":
        text = "\n".join("".join(cell["source"]) for cell in json.loads(text)["cells"])
    for module, names in re.findall(r"from (denoise_lib\S*) import (\([^)]*\)|.*)", text):
        yield from (f"{module}.{name.split()[0]}" for name in re.findall(r"\w[\w ]*", names))
    yield from re.findall(r"(?<!from )\bdenoise_lib(?:\.\w+)+", text)


@pytest.mark.parametrize("package", sorted(PACKAGES))
def test_every_listed_name_exists_and_hides_no_module(package):
    module = import_module(package)
    modules = {each.name for each in pkgutil.iter_modules(module.__path__)}
    for name in module.__all__:
        value = getattr(module, name)
        assert name not in modules or value is import_module(f"{package}.{name}"), name


def test_notebooks_and_the_manual_use_only_public_names():
    used = {(page.name, name) for page in PAGES for name in names_in(page)}
    assert len(used) > 100 and not is_public("denoise_lib.files.atomic.writing")
    assert sorted(each for each in used if not is_public(each[1])) == []


def test_the_names_that_the_first_release_showed_are_where_they_were():
    for name in (ROOT / "tests/released/names.txt").read_text().split():
        assert pkgutil.resolve_name(name) is not None, name


@pytest.mark.parametrize("name", ["Evidence", "Prior", "Cleaned", "mend"])
def test_a_name_has_one_meaning(name):
    sources = (path.read_text(encoding="utf-8") for path in ROOT.glob("denoise_lib/**/*.py"))
    assert sum(bool(re.search(rf"^(class|def) {name}\b", text, re.M)) for text in sources) <= 1


@pytest.mark.parametrize("name", public("denoise_lib"))
def test_a_main_name_is_in_the_reference_and_explains_its_parameters(name):
    assert f"`{name}`" in (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    if callable(value := pkgutil.resolve_name(f"denoise_lib:{name}")):
        text = inspect.getdoc(value)
        assert "Examples\n--------\n" in text
        if "Attributes\n" not in text and not name.endswith(("Error", "Cancelled")):
            terms = re.findall(r"^[*\w, ]+(?= :|$)", text.partition("Parameters\n")[2], re.M)
            assert set(inspect.signature(value).parameters) <= set(re.findall(r"\w+", str(terms)))
