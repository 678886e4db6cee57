"""Each setting means the same as an option, in a recipe and in Python."""

import base64
import csv
import inspect
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import denoise_lib as dl
from denoise_lib.files.models.base import shipped
from denoise_lib.pipeline.recipe import Recipe, read_recipe
from denoise_lib.pipeline.settings import SETTINGS

RNG = np.random.default_rng(0)
COUNTS = (100 + 2 * RNG.poisson(dl.sample("camera", 64) / 4)).astype(np.uint16)
HOLE = np.zeros(COUNTS.shape, bool)
HOLE[::5, ::7] = True


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ("--gain 3 --offset 90 --read-noise 4", {"noise": dl.PhotonNoise(3, 90, 4)}),
        ("--nodata 104", {"nodata": 104}),
        ("--ignore hole.png", {"ignore": HOLE}),
        ("--float", {"dtype": "float32"}),
        ("--axes XY --data-range 900 --threads 1", {"axes": "XY", "data_range": 900}),
    ],
)
def test_an_option_a_recipe_and_an_argument_agree(lab, options, arguments):
    dl.write_image("a.tif", COUNTS)
    dl.write_image("hole.png", HOLE)
    result = dl.restore(COUNTS, "wiener", **arguments)
    run = lab("run", "a.tif", "-o", "b.tif", "--method", "wiener", *options.split())
    assert run.status == 0 and result.checks.findings[0] in run.out
    np.testing.assert_array_equal(tifffile.imread("b.tif"), result.image, strict=True)
    assert not np.array_equal(result.image, dl.denoise(COUNTS, "wiener")) or "axes" in arguments

    keys = options.replace("--float", "--dtype float32")
    lines = [
        f"{k.replace('-', '_')} = {v if v.isdigit() else repr(v)}"
        for k, v in re.findall(r"--(\S+) (\S+)", keys)
    ]
    Path("r.toml").write_text("\n".join(["method = 'wiener'", *lines]))
    assert lab("run", "a.tif", "-o", "c.tif", *read_recipe("r.toml").options()).status == 0
    assert Path("c.tif").read_bytes() == Path("b.tif").read_bytes()


@pytest.mark.parametrize(("text", "value"), [("blind", "blind"), ("30", 30)])
def test_sigma_nl_is_a_word_or_a_number(lab, text, value):
    dl.write_image("a.tif", COUNTS)
    recipe = Recipe(method="ensemble", sigma=10, sigma_nl=value)
    Path("r.toml").write_text(recipe.to_toml())
    assert read_recipe("r.toml") == recipe
    lab("run", "a.tif", "-o", "b.tif", "--method=ensemble", "--sigma=10", "--sigma-nl", text)
    expected = dl.denoise(COUNTS, "ensemble", sigma=10, sigma_nl=value)
    np.testing.assert_array_equal(tifffile.imread("b.tif"), expected)


def test_python_has_each_setting_with_the_same_default():
    parameters = inspect.signature(dl.denoise).parameters
    in_other_forms = {"gain", "offset", "read_noise", "model", "sigma_nl"}
    for name in SETTINGS.keys() - in_other_forms:
        assert parameters[name].default == SETTINGS[name].default


def test_noise_that_is_measured_once_is_used_again(lab):
    dl.write_image("a.tif", COUNTS)
    dl.write_image("part.tif", COUNTS[:20, :20])
    noise = dl.estimate_noise(COUNTS)
    assert noise.reasons[-1] in lab("inspect", "a.tif", "--save-noise", "n.json").out
    assert lab("run", "part.tif", "-o", "b.tif", "--noise", "n.json").status == 0
    expected = dl.denoise(COUNTS[:20, :20], noise=noise)
    np.testing.assert_array_equal(tifffile.imread("b.tif"), expected)
    assert "exists" in lab("inspect", "a.tif", "--save-noise", "n.json").err
    assert lab("inspect", "a.tif", "--save-noise", "a.tif", "--overwrite").status == 1
    np.testing.assert_array_equal(tifffile.imread("a.tif"), COUNTS)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--gain 2 --sigma 3", "Give only one"),
        ("--offset 100", "Give its gain too"),
        ("--gain 0", "gain must be a positive number"),
        ("--sigma-nl best", "sigma_nl must be a positive number or 'blind'"),
        ("--noise a.tif", "not a noise measurement"),
        ("--ignore absent.png", "absent.png cannot be read"),
        ("--float", "PNG cannot hold 32-bit float samples. Save it as .tif"),
    ],
)
def test_a_mistake_gets_one_line(lab, options, words):
    dl.write_image("a.tif", COUNTS)
    run = lab("run", "a.tif", "-o", "b.png", *options.split())
    assert run.status == 1 and words in run.err and not Path("b.png").exists()


def test_an_option_replaces_the_recipe_s_way_of_stating_the_noise():
    photons = Recipe(gain=2, offset=100)
    assert photons.with_options(sigma=3) == Recipe(sigma=3)
    assert photons.with_options(gain=4) == Recipe(gain=4, offset=100)


def test_floats_from_a_folder_of_pngs_are_tiffs(lab):
    dl.write_image("in/a.png", COUNTS)
    assert lab("run", "in", "-o", "out", "--float", "--method", "median", "--mask").status == 0
    np.testing.assert_array_equal(tifffile.imread("out/a.tif"), dl.denoise(COUNTS, "median"))
    assert tifffile.imread("out/a.tif").dtype == np.float32


def test_a_file_s_own_no_data_tag_counts_in_every_command(lab):
    marked = np.where(HOLE, 60_000, COUNTS).astype(np.uint16)
    tifffile.imwrite("a.tif", marked, extratags=[(42113, "s", 0, "60000", True)])
    found = json.loads(lab("inspect", "a.tif", "--json").out)
    assert found["summary"] == dl.estimate_noise(marked, nodata=60_000).summary
    assert found["impulse_density"] == 0
    lab("run", "a.tif", "-o", "b.tif")
    np.testing.assert_array_equal(tifffile.imread("b.tif"), dl.denoise(marked, nodata=60_000))


@pytest.mark.parametrize("name", ["a.fits", "a.ome.tif"])
def test_a_cleaned_file_records_what_was_done(lab, name):
    (dl.write_image if name.endswith("fits") else tifffile.imwrite)(name, COUNTS)
    lab("run", name, "-o", "out", "--method", "blur", "--sigma", "9", "--effort", "best")
    data = Path("out", name).read_bytes()
    assert b"Denoised with Denoise Lab" in data and b"Gaussian blur" in data
    assert b"9.0" in data and b"effort" not in data


@pytest.mark.parametrize("planes", [1, 4])
def test_a_report_names_the_experts_that_ran_and_says_if_planes_mixed(lab, planes):
    light = np.repeat(dl.sample("camera", 64)[None] / 4, planes, axis=0)
    counts = np.random.default_rng(0).poisson(light).astype(np.uint16)
    dl.write_image("a.tif", dl.ImageFile(counts, axes="TYX"))
    lab("run", "a.tif", "-o", "out", "--gain=1", "--report=r.html")
    page = Path("r.html").read_text(encoding="utf-8")
    named = re.findall(r"experts-[\w.-]+", page)
    assert ("help of their neighbours" in page) == (planes > 1)
    assert len(named) <= min(planes, 2)
    again = (
        dl.denoise(counts, axes="TYX", noise=dl.PhotonNoise(1), model=shipped(name))
        for name in named
    )
    assert any(np.all(each == dl.read_image("out/a.tif").pixels) for each in again)


def test_a_report_states_only_what_was_used_and_names_the_channels(lab):
    ramp = np.linspace(173, 354, 64) + RNG.normal(0, 5, (2, 64, 64))
    metadata = {"axes": "CYX", "Channel": {"Name": ["DAPI", "<b>GFP"]}}
    tifffile.imwrite("a.ome.tif", ramp.astype(np.uint16), metadata=metadata)
    lab("run", "a.ome.tif", "-o", "out", "--method=vmf", "--strength=0.5", "--report=r.html")
    page = Path("r.html").read_text(encoding="utf-8")
    assert "(method = vmf)" in page and "Astola" in page and "was measured" not in page
    assert "Channel 1 (DAPI): " in page and "channel 2 (&lt;b&gt;GFP)" in page
    assert "Total light changed by" in page
    for crop in re.findall(r"data:image/png;base64,([^\"]+)", page):
        assert np.mean(np.array(Image.open(io.BytesIO(base64.b64decode(crop)))) == 255) < 0.05
    (row,) = csv.DictReader(io.StringIO(Path("r.csv").read_text("utf-8-sig")))
    assert abs(float(row["light_change"])) < 0.01 and "setting_strength" not in row
