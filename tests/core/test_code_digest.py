"""The digest follows the source and the models, and nothing else."""

import shutil

import pytest

from denoise_lib.core import fingerprint


@pytest.fixture
def copy(tmp_path, monkeypatch):
    shutil.copytree(
        fingerprint.PACKAGE, tmp_path / "lib", ignore=shutil.ignore_patterns("__pycache__")
    )
    monkeypatch.setattr(fingerprint, "PACKAGE", tmp_path / "lib")
    return tmp_path / "lib"


def test_it_changes_with_source_and_models_only(copy, monkeypatch):
    digest = fingerprint.code_digest.__wrapped__
    seen = [digest()]
    source = copy / "core" / "axes.py"
    source.write_bytes(source.read_bytes().replace(b"\n", b"\r\n"))
    for name in ("core/.#axes.py", "core/axes.nbi", "bench/shipped/grain-grey.json"):
        (copy / name).write_text("neither source nor model")
    assert digest() == seen[0]
    for name in ("core/axes.py", "models/foe.safetensors", "models/ensemble.json"):
        with (copy / name).open("ab") as file:
            file.write(b" ")
        seen.append(digest())
    assert len(set(seen)) == 4
    monkeypatch.undo()
    assert digest() == seen[0]
