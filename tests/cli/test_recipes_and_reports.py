"""What a recipe replays, and what a report says."""

import base64
import csv
import hashlib
import io
import os
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import denoise_lib as dl
from denoise_lib.files.models.base import shipped
from denoise_lib.pipeline.recipe import Recipe, read_recipe

NOISY = dl.add_noise(dl.sample("chelsea", 48), dl.ImpulseNoise("uniform", 0.1), rng=0)


def save(*names):
    for name in names:
        Path(name).parent.mkdir(exist_ok=True)
        Image.fromarray(NOISY).save(name, "PNG")


def test_a_recipe_is_replayed_and_options_win(lab):
    save("a.png")
    Path("r.toml").write_text(Recipe(method="blur", sigma=30, strength=0.7).to_toml())
    for output, more, strength in (("b.png", [], 0.7), ("c.png", ["--strength", "1"], 1)):
        assert lab("run", "a.png", "-o", output, "--recipe", "r.toml", *more).status == 0
        expected = dl.denoise(NOISY, "blur", sigma=30, strength=strength)
        assert np.array_equal(np.array(Image.open(output)), expected)


def test_a_recipe_s_files_are_found_beside_it_whatever_their_names(tmp_path):
    name = 'C\\maps "é" 😀.tif'
    text = Recipe(defects=name).to_toml()
    (tmp_path / "r.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_recipe(tmp_path / "r.toml") == Recipe(defects=tmp_path / name)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"strenght = 0.5", "strenght"),
        (b"strength = 0,5", "is not TOML"),
        (b"strength = true", "strength must be a number"),
        (b"strength = 5", "from 0 to 2"),
        (b"sigma = nan", "sigma must be"),
        (b"format = 2", "has format 2"),
        (b'method = "magic"', "no method 'magic'"),
        (b"", "no settings"),
        ('method = "auto"'.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_recipe_is_named_with_its_fault(lab, data, words):
    save("a.png")
    Path("r.toml").write_bytes(data)
    done = lab("run", "a.png", "-o", "b.png", "--recipe", "r.toml")
    assert (done.status, done.err.startswith("Error: r.toml"), words in done.err) == (1, True, True)


def test_a_report_holds_what_a_methods_section_needs(lab, tmp_path):
    hostile = ["=cmd|' calc'!A0.png", "<img src=x onerror=alert(1)>.png"]
    save(*(f"in/{name}" for name in hostile))
    Path("in/empty.png").touch()
    command = ("run", str(tmp_path / "in"), "-o", "out", "--method", "gp", "--report", "r.html")
    for _ in range(2):  # the second time from the record
        assert lab(*command).status == 1
        page, expected = Path("r.html").read_text(), dl.restore(NOISY, "gp")
        model = hashlib.sha256(shipped("tree-paper.json").read_bytes()).hexdigest()[:12]
        share = f"{100 * expected.changed.mean():.3g}% of the values"
        for words in (expected.noise.summary, share, f"tree-paper.json {model}", "method = gp"):
            assert words in page
        assert "empty.png is empty" in page
        assert not re.search(rf"<img src=x|https?://|{re.escape(str(tmp_path))}", page)
        crops = re.findall(r"data:image/png;base64,([^\"]+)", page)
        pictures = [np.array(Image.open(io.BytesIO(base64.b64decode(crop)))) for crop in crops]
        assert np.array_equal(pictures, [NOISY, expected.image] * 2)
        rows = list(csv.DictReader(io.StringIO(Path("r.csv").read_text("utf-8-sig"))))
        assert [row["file"] for row in rows] == [hostile[1], f"'{hostile[0]}", "empty.png"]
        assert [row["status"] for row in rows] == ["cleaned", "cleaned", "failed"]
        assert float(rows[0]["changed"]) == pytest.approx(expected.changed.mean(), rel=1e-5)


def test_a_name_that_is_no_text(lab):
    try:
        save(os.fsdecode(b"in/caf\xe9.png"))
    except OSError:
        pytest.skip("This file system takes only UTF-8 names.")
    assert lab("run", "in", "-o", "out", "--method", "median", "--report", "out/about").status == 0
    assert "caf\\xe9.png" in Path("out/about/report.html").read_text()


@pytest.mark.parametrize("existing", ["r.html", "r.csv"])
def test_a_report_replaces_no_one_s_file(lab, existing):
    save("in/a.png")
    Path(existing).write_text("mine")
    done = lab("run", "in", "-o", "out", "--report", "r.html")
    assert (done.status, "--overwrite" in done.err) == (1, True)
    assert (Path(existing).read_text(), Path("out").exists()) == ("mine", False)
