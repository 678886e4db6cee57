"""``denoise-lab notebooks`` on a folder that it has filled before."""

import shutil
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from typer.testing import CliRunner

from denoise_lib.cli.app import app
from denoise_lib.server import copies
from denoise_lib.server.copies import RECORD, REPLACED, Copies, copy_notebooks
from denoise_lib.server.folders import bundled

NAME = "ensemble_01_noise_model.ipynb"
RELEASED = Path(__file__).parent.parent / "released" / "ensemble_01_noise_model.json"


def change(path, edit):
    notebook = nbformat.read(path, 4)
    edit(notebook)
    nbformat.write(notebook, path)


def run_and_save(notebook):
    notebook.metadata.kernelspec.display_name = "Python 3 (Denoise Lab)"
    notebook.metadata.language_info.version = "3.13.1"
    notebook.cells[1].update(execution_count=1, outputs=[new_output("stream", text="an hour's")])
    notebook.cells[1].metadata.scrolled = True
    notebook.cells.append(new_code_cell())


@pytest.fixture
def ours(tmp_path, monkeypatch):
    """The one notebook of a package that can be upgraded."""
    (package := tmp_path / "package").mkdir()
    monkeypatch.setattr(copies, "bundled", lambda _: package)
    return Path(shutil.copy(bundled("notebooks") / NAME, package))


@pytest.fixture
def theirs(tmp_path):
    """What 0.1.0 left in the user's folder."""
    (tmp_path / "user").mkdir()
    return Path(shutil.copyfile(RELEASED, tmp_path / "user" / NAME))


def test_notebooks_are_copied_once(tmp_path):
    folder, sources = tmp_path / "new" / "folder", sorted(bundled("notebooks").glob("*.ipynb"))
    assert copy_notebooks(folder) == Copies(added=[source.name for source in sources])
    assert all((folder / source.name).read_bytes() == source.read_bytes() for source in sources)
    change(folder / NAME, run_and_save)
    assert copy_notebooks(folder) == Copies() and "an hour's" in (folder / NAME).read_text()
    (folder / NAME).unlink()
    assert copy_notebooks(folder) == Copies(added=[NAME])


def test_a_copy_follows_each_upgrade_and_its_outputs_are_set_aside(ours, theirs):
    earlier = set()
    for upgrade in range(3):
        change(theirs, run_and_save)
        earlier.add(theirs.read_bytes())
        assert copy_notebooks(theirs.parent) == Copies(refreshed=[NAME])
        assert theirs.read_bytes() == ours.read_bytes()
        change(ours, lambda notebook, n=upgrade: notebook.cells.append(new_code_cell(str(n))))
    assert {path.read_bytes() for path in (theirs.parent / REPLACED).iterdir()} == earlier


@pytest.mark.parametrize(
    "edit",
    [
        lambda notebook: notebook.cells[1].update(source=notebook.cells[1].source + " "),
        lambda notebook: notebook.cells.append(new_markdown_cell("My note")),
        lambda notebook: notebook.cells.pop(),
        lambda notebook: notebook.cells.reverse(),
        lambda notebook: notebook.cells[0].update(cell_type="raw"),
        lambda notebook: notebook.cells[0].update(attachments={"a.png": {"image/png": "AA=="}}),
        lambda notebook: notebook.cells[1].metadata.update(tags=["parameters"]),
        lambda notebook: notebook.metadata.update(title="Mine"),
        lambda notebook: notebook.metadata.kernelspec.update(name="my-environment"),
    ],
)
def test_an_edited_copy_is_not_touched(ours, theirs, edit):
    change(theirs, edit)
    before = theirs.read_bytes()
    assert copy_notebooks(theirs.parent) == Copies(kept=[NAME])
    assert theirs.read_bytes() == before and list(theirs.parent.iterdir()) == [theirs]


@pytest.mark.parametrize(
    "content", [b"", b"my edits", b"\xff\xfe", b"[]", b"[" * 999], ids=range(5)
)
def test_what_is_no_notebook_is_not_touched(ours, theirs, content):
    theirs.write_bytes(content)
    assert copy_notebooks(theirs.parent) == Copies(kept=[NAME]) and theirs.read_bytes() == content


@pytest.mark.parametrize("target", [RELEASED, Path("absent")])
def test_a_link_stays_a_link(ours, theirs, target):
    theirs.unlink()
    theirs.symlink_to(target)
    assert copy_notebooks(theirs.parent) == Copies(kept=[NAME]) and theirs.readlink() == target


def test_with_a_damaged_record_a_copy_is_kept(ours, theirs):
    change(ours, lambda notebook: notebook.cells.pop())
    copy_notebooks(theirs.parent)
    (theirs.parent / RECORD).write_bytes(b"\xff\n\n")
    change(ours, lambda notebook: notebook.cells.pop())
    assert copy_notebooks(theirs.parent) == Copies(kept=[NAME])


def test_the_command_says_what_it_did(theirs, monkeypatch):
    monkeypatch.setattr("denoise_lib.server.notebooks.open_lab", lambda *_: None)
    theirs.with_name("00_start.ipynb").write_text("my edits")
    said = CliRunner().invoke(app, ["notebooks", str(theirs.parent)]).output
    assert "Refreshed: 1." in said and "Left as you have them: 00_start.ipynb." in said
