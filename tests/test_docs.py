"""The manual's links lead somewhere, and its examples work."""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import typer
from scipy import ndimage

import denoise_lib as dl
from denoise_lib.bench.scores_file import read_scores
from denoise_lib.bench.study_file import read_study
from denoise_lib.cli.app import app
from denoise_lib.files.models.base import shipped
from denoise_lib.files.trees import read_tree
from denoise_lib.pipeline.recipe import read_recipe

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

QUICK = re.compile(
    r"denoise-lab (run|inspect|defects|methods|bench$|bench .*(\.toml|--images \S+-samples))"
    r"(?!.*--scheduler)"
)
"""The commands that are run. The others serve, train, time, download or need a cluster."""

TEXT_FILES = {
    "recipe.toml": "strength = 0.7",
    "my-study.toml": 'images = "scans"\nnoise = {kind = "salt", density = 0.1}\nmethods = "vmf"',
    "my_filter.py": "def clean(image, size=3):\n    return image",
}


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)
    return [text for language, text in found if language in languages]


def commands(block):
    lines = block.replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True) for line in lines if line.startswith("denoise-lab")]


def each_page_with(*languages):
    pages = [page for page in PAGES if blocks(page, *languages)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def arrays():
    """What the examples take as given."""
    clean = dl.sample("chelsea", 64)
    noisy = dl.add_noise(clean, dl.ImpulseNoise("uniform", 0.1), rng=0)
    darks = np.random.default_rng(0).poisson(100, (5, 64, 64)).astype(np.uint16)
    darks[:, 10, 20] = 4000
    stack = darks + 8 * dl.sample("camera", 64).astype(np.uint16)
    images = {"image": noisy, "clean": clean, "noisy": noisy}
    return images | {"darks": darks, "stack": stack, "frame": stack[0]}


@pytest.fixture
def enter_new_folder(arrays, tmp_path_factory, monkeypatch):
    """Call it to work in a folder that has the files that the examples name."""
    pictures = ["noisy.tif", "noisy.png", "photo.jpg", "scan.tif", "scans/a.png", "photos/a.png"]
    images = dict.fromkeys(pictures, arrays["noisy"])
    images |= dict.fromkeys(["frame.tif", "frames/a.tif"], arrays["frame"])
    images["darks.tif"] = dl.ImageFile(arrays["darks"], axes="TYX")
    images["timelapse.ome.tif"] = dl.ImageFile(arrays["stack"], axes="TYX")

    def enter():
        monkeypatch.chdir(tmp_path_factory.mktemp("example"))
        for name, image in images.items():
            dl.write_image(name, image)
        for name, text in TEXT_FILES.items():
            Path(name).write_text(text)
        shutil.copy(shipped("tree-paper.json"), "tree.json")
        shutil.copy(shipped("idcnn.safetensors"), "mine.safetensors")

    yield enter
    sys.modules.pop("my_filter", None)


@pytest.fixture(scope="module")
def parse():
    """The real command line, with commands that do nothing."""

    def disarm(command):
        command.callback = None
        for each in getattr(command, "commands", {}).values():
            disarm(each)

    disarm(command := typer.main.get_command(app))
    return lambda arguments: command.main(arguments, standalone_mode=False)


def anchors(page):
    titles = re.findall(r"^#+ (.+)$", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    for name, anchor in links:
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_figures_are_those_of_the_shipped_results():
    script = runpy.run_path(str(ROOT / "docs/figures.py"))
    passages = list(script["of_studies"]([]))
    assert len(passages) > 20
    for page, text in script["renewed"](passages).items():
        assert page.read_text(encoding="utf-8") == text, "Run python docs/figures.py"


def test_the_manual_is_whole_and_short():
    texts = [page.read_text(encoding="utf-8") for page in PAGES]
    assert sum(len(text.split()) for text in texts) <= 15_500
    assert not [line for text in texts for line in text.splitlines() if "TBD" in line]


@each_page_with("python")
def test_the_python_runs(page, arrays, enter_new_folder):
    enter_new_folder()
    names = arrays | {"dl": dl, "my_filter": lambda x: ndimage.median_filter(x, 3, axes=(0, 1))}
    for number, block in enumerate(blocks(page, "python"), 1):
        exec(compile(block, f"{page.name}, example {number}", "exec"), names)


@each_page_with("sh", "")
def test_the_commands_parse_and_the_quick_ones_run(page, parse, enter_new_folder):
    for block in blocks(page, "sh", ""):
        enter_new_folder()
        for words in commands(block):
            parse(words[1:])
            if QUICK.match(" ".join(words)):
                assert not app(words[1:], standalone_mode=False), words


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_in_the_text_exist_with_their_options(page, parse):
    for command in re.findall(r"`denoise-lab ([^`]+)`", page.read_text(encoding="utf-8")):
        if not re.match(r"…|train [A-Z…]", command):
            parse([*shlex.split(command), "--help", "--help"])  # an option may swallow one


@each_page_with("toml", "json", "csv")
def test_the_files_load(page, enter_new_folder):
    enter_new_folder()
    for language, read in {"toml": read_recipe, "json": read_tree, "csv": read_scores}.items():
        for block in blocks(page, language):
            (path := Path(f"example.{language}")).write_text(block, encoding="utf-8")
            (read_study if re.search(r"^methods =", block, re.M) else read)(path)
