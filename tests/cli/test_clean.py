"""denoise-lab run, inspect and methods, on files as users have them."""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import denoise_lib as dl
from denoise_lib.cli.compiling import NOTICE
from denoise_lib.pipeline.batch import runner

PHOTO = dl.sample("chelsea", 96)
SPECKLED = dl.add_noise(PHOTO, dl.ImpulseNoise("uniform", 0.1), rng=0)
GREY = dl.sample("camera", 96).astype(float)
GRAIN = np.random.default_rng(0).normal(0, 15, GREY.shape)
QUICK = ("--method", "median")


@pytest.fixture
def through_tiff(lab):
    """What the command makes of an array that was saved as a TIFF."""

    def run(pixels, *options):
        tifffile.imwrite("in.tif", pixels)
        assert lab("run", "in.tif", "-o", "out.tif", "--overwrite", *options).status == 0
        result = tifffile.imread("out.tif")
        assert (result.shape, result.dtype) == (pixels.shape, pixels.dtype)
        return result

    return run


def save(*names, pixels=SPECKLED[:16, :24], **options):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(name, **options)


def files(folder="."):
    found = (p.relative_to(folder) for p in Path(folder).rglob("*") if p.is_file())
    return sorted(path.as_posix() for path in found if ".denoise-lab" not in path.parts)


def error(image, clean):
    return np.sqrt(np.nanmean((image.astype(float) - clean) ** 2))


def test_a_photo_is_cleaned_explained_and_its_mask_saved(lab):
    alpha = GREY.astype(np.uint8)
    save("a.png", pixels=np.dstack([SPECKLED, alpha]))
    done = lab("run", "a.png", "-o", "b.png", "--mask")
    result, expected = np.array(Image.open("b.png")), dl.restore(SPECKLED)
    assert (done.status, done.err) == (0, "")
    assert np.array_equal(result, np.dstack([expected.image, alpha]))
    assert error(result[..., :3], PHOTO) < error(SPECKLED, PHOTO) / 2
    assert np.array_equal(np.array(Image.open("b.png.mask.png")) == 255, expected.changed)
    assert expected.noise.summary in done.out
    assert expected.steps[0].title in done.out


def test_settings_reach_the_method(through_tiff):
    noisy = (GREY + GRAIN)[:32, :40].astype(np.float32)
    options = "--method ensemble --sigma 20 --sigma-nl 9 --strength 0.8 --effort fast"
    expected = dl.denoise(noisy, "ensemble", sigma=20, sigma_nl=9, strength=0.8, effort="fast")
    assert np.array_equal(through_tiff(noisy, *options.split()), expected)


def test_sigma_in_counts_does_as_well_as_the_8_bit_copy(through_tiff):
    noisy = (GREY + GRAIN).clip(0, 255).round()
    narrow = through_tiff(noisy.astype(np.uint8), "--sigma", "15")
    wide = through_tiff((noisy * 16).astype(np.uint16), "--sigma", "240")
    assert error(wide / 16, GREY) < 1.03 * error(narrow, GREY) < 0.75 * error(noisy, GREY)


@pytest.mark.parametrize(
    ("dtype", "gain", "offset"),
    [("uint16", 40, 3000), ("int16", 100, -12_000), ("float32", 1e-3, -5), ("float64", 1e6, 0)],
)
def test_deep_and_float_frames_are_cleaned_in_their_own_type(through_tiff, dtype, gain, offset):
    result = through_tiff(((GREY + GRAIN) * gain + offset).astype(dtype))
    assert error((result.astype(float) - offset) / gain, GREY) < 0.75 * GRAIN.std()


def test_a_bright_photo_does_not_wrap(through_tiff):
    assert through_tiff((250 + GRAIN).clip(0, 255).astype(np.uint8), "--sigma", "15").min() > 200


def test_one_nan_stays_one_nan(through_tiff):
    noisy = (GREY + GRAIN).astype(np.float32)
    noisy[40, 50] = np.nan
    result = through_tiff(noisy)
    assert np.argwhere(np.isnan(result)).tolist() == [[40, 50]]
    around = np.s_[36:45, 46:55]
    assert error(result[around], GREY[around]) < error(noisy[around], GREY[around])


@pytest.mark.parametrize("dtype", ["uint16", "float32", "bool"])
def test_an_all_zero_frame_is_unchanged(through_tiff, dtype):
    assert not through_tiff(np.zeros((20, 30), dtype)).any()
    assert Path("out.tif").read_bytes() == Path("in.tif").read_bytes()


def test_a_camera_jpeg_and_its_mask_stay_upright(lab):
    tags = Image.Exif()
    tags.update({271: "Maker", 274: 6})
    save("a.JPG", exif=tags, dpi=(300, 300), icc_profile=b"profile")
    assert lab("run", "a.JPG", "-o", "out", "--mask", *QUICK).status == 0
    written = Image.open("out/a.JPG")
    assert dict(written.getexif()) == dict(tags)
    assert (written.info["dpi"], written.info["icc_profile"]) == ((300, 300), b"profile")
    assert ImageOps.exif_transpose(Image.open("out/a.JPG.mask.png")).size == (16, 24)


def test_a_clean_jpeg_comes_back_identical(lab):
    save("a.jpg", pixels=np.tile(np.arange(60, 124, dtype=np.uint8), (48, 1)))
    assert "Nothing changed" in lab("run", "a.jpg", "-o", "b.jpg").out
    assert Path("b.jpg").read_bytes() == Path("a.jpg").read_bytes()


def test_a_folder_keeps_its_structure_and_survives_bad_files(lab):
    save("in/a.png", "in/deep/[red]b.TIF", "in/z.bmp")
    save("in/no suffix", format="PNG")
    tifffile.imwrite("in/lab.tif", PHOTO, photometric="cielab")
    Path("in/empty.jpg").touch()
    Path("in/notes.txt").write_text("roll 12")
    Path("in/._a.png").write_bytes(b"\0\5\26\7")
    Path("in/loop").symlink_to(".")
    done = lab("run", "in", "-o", "out", *QUICK)
    assert files("out") == ["a.png", "deep/[red]b.TIF", "no suffix", "z.bmp"]
    assert done.status == 1
    assert [line.split()[1] for line in done.err.splitlines()] == ["in/empty.jpg", "in/lab.tif"]
    assert "Skipped in/notes.txt" in done.out
    assert "in/deep/[red]b.TIF" in done.out
    assert "Wrote 4 of 6 images. Failed: in/empty.jpg, in/lab.tif." in done.out


def test_several_folders_keep_their_names(lab):
    save("one/a.png", "two/a.png", "b.png")
    assert lab("run", "one", "two", "b.png", "b.png", "-o", "out", *QUICK).status == 0
    assert files("out") == ["b.png", "one/a.png", "two/a.png"]


def test_an_output_folder_inside_the_input_is_not_read_back(lab):
    save("in/a.png")
    for _ in range(2):
        assert lab("run", "in", "-o", "in/clean", "--overwrite", *QUICK).status == 0
    assert files("in") == ["a.png", "clean/a.png"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("c.png one/a.png two/a.png -o out", "would both be written"),
        ("c.png one/a.png two/A.png -o out", "would both be written"),
        ("one two -o out.png", "need a folder"),
        ("one -o c.png", "need a folder"),
        ("nothing -o out", "There are no images"),
        ("one two -o out --method best", "no method 'best'"),
        ("one two -o out --effort more", "no effort 'more'"),
        ("one two -o out --sigma -1", "sigma must be"),
        ("one two -o out --method median --sigma-nl 3", "no setting sigma_nl"),
        ("gone.png -o out.png", "gone.png cannot be read"),
        ("one two -o out --recipe gone.toml", "gone.toml cannot be read"),
        ("one two -o out --method gp --model gone.json", "gone.json cannot be read"),
        ("one two -o out --defects c.png", "good pixels are 0"),
        ("c.png -o out.gif", "Save it as"),
        ("deep.tif -o out.jpg", "JPEG cannot hold 16-bit samples"),
    ],
)
def test_mistakes_get_one_line_before_any_work(lab, monkeypatch, arguments, words):
    save("one/a.png", "two/a.png", "two/A.png", "c.png")
    tifffile.imwrite("deep.tif", GREY.astype(np.uint16))
    Path("nothing").mkdir()
    monkeypatch.setattr(runner, "FileJob", lambda *_, **__: pytest.fail("The work began."))
    before, done = files(), lab("run", *arguments.split())
    assert (done.status, done.err.count("\n"), files()) == (1, 1, before)
    assert words in done.err


@pytest.mark.parametrize(
    "arguments",
    [
        "in/a.png -o in/a.png",
        "in/a.png -o in",
        "in -o in",
        "in -o alias",
        "in/a.png -o soft.png",
        "in/a.png -o hard.png",
        "soft.png -o in/a.png",
        "in/a.png -o new/../in/a.png",
        "b.png.mask.png -o b.png --mask",
    ],
)
def test_an_input_is_never_overwritten(lab, arguments):
    save("in/a.png", "b.png.mask.png")
    Path("alias").symlink_to("in")
    Path("soft.png").symlink_to("in/a.png")
    os.link("in/a.png", "hard.png")
    before = {name: Path(name).read_bytes() for name in files()}
    done = lab("run", *arguments.split(), "--overwrite", *QUICK)
    assert (done.status, "overwrite the input" in done.err) == (1, True)
    assert {name: Path(name).read_bytes() for name in files()} == before


@pytest.mark.parametrize("existing", ["b.png", "b.png.mask.png"])
@pytest.mark.parametrize("output", ["b.png", "new/../b.png"])
def test_an_existing_output_needs_overwrite(lab, existing, output):
    save("a.png")
    Path(existing).write_text("mine")
    command = ("run", "a.png", "-o", output, "--mask", *QUICK)
    assert "--overwrite" in lab(*command).err
    assert Path(existing).read_text() == "mine"
    assert lab(*command, "--overwrite").status == 0
    assert Image.open(existing).size == (24, 16)


def test_a_full_disk_leaves_the_old_output_and_nothing_else(lab, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    save("a.png")
    Path("b.png").write_text("mine")
    monkeypatch.setattr(os, "fsync", full)
    done = lab("run", "a.png", "-o", "b.png", "--overwrite", *QUICK)
    assert (done.status, "No space left" in done.err) == (1, True)
    assert (files(), Path("b.png").read_text()) == (["a.png", "b.png"], "mine")


def test_decoders_add_nothing_to_the_one_line(lab):
    """In a process of its own, since pytest catches what libraries log."""
    save("in/a.tif", compression="tiff_lzw")
    save("in/b.png", "in/c.jpg", "in/d.webp")
    for path in Path("in").iterdir():
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    program = "from denoise_lib.cli.app import main; main()"
    command = [sys.executable, "-c", program, "run", "in", "-o", "out"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert ["is a cut or damaged" in line for line in done.stderr.splitlines()] == [True] * 4


def test_only_the_first_run_says_that_it_is_compiling(lab, tmp_path):
    save("a.png")
    program = "from denoise_lib.cli.app import main; main()"
    command = [sys.executable, "-c", program, "run", "a.png", "-o", "b.png", "--overwrite"]
    command += ["--method", "nlm", "--sigma", "10"]
    fresh = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    first, second = (
        subprocess.run(command, capture_output=True, text=True, env=fresh) for _ in "12"
    )
    assert (first.stderr, second.stderr, second.returncode) == (f"{NOTICE}\n", "", 0)


def test_output_that_is_redirected_as_windows_does(lab):
    save("in/σ雪.png", pixels=(GREY + GRAIN).clip(0, 255).astype(np.uint8))
    Path("in/雪.png").touch()
    program = "from denoise_lib.cli.app import main; main()"
    command = [sys.executable, "-c", program, "run", "in", "-o", "out", "--method", "blur"]
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, capture_output=True, encoding="cp1252", env=windows)
    assert "in/sigma\\u96ea.png" in done.stdout and "Wrote 1 of 2 images." in done.stdout
    assert done.stderr.replace(f"{NOTICE}\n", "") == "Error: in/\\u96ea.png is empty.\n"


@pytest.mark.parametrize("suffix", ["jpg", "bmp", "png", "tif", "webp", "ppm"])
def test_a_disk_that_fills_at_the_last_byte(lab, suffix):
    save("a.png", pixels=SPECKLED)
    lab("run", "a.png", "-o", f"whole.{suffix}", *QUICK)
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(
        resource.RLIMIT_FSIZE, (Path(f"whole.{suffix}").stat().st_size - 1, usual[1])
    )
    try:
        done = lab("run", "a.png", "-o", f"cut.{suffix}", *QUICK)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert (done.status, files()) == (1, ["a.png", f"whole.{suffix}"])


def test_inspect(lab):
    save("é.png", pixels=SPECKLED[:80])
    noise = dl.estimate_noise(SPECKLED[:80])
    lines = [line.strip() for line in lab("inspect", "é.png").out.splitlines()]
    assert lines == ["é.png: PNG, 96 × 80, 8-bit colour", noise.summary, *noise.reasons]
    facts = json.loads(lab("inspect", "é.png", "--json").out)
    assert (facts["file"], facts["shape"], facts["dtype"]) == ("é.png", [80, 96, 3], "uint8")
    assert (facts["sigma"], facts["summary"]) == (noise.sigma, noise.summary)
    assert facts["impulse_density"] == noise.impulse_density > 0
    assert lab("inspect", "gone.png").status == 1


def test_methods_lists_the_catalogue(lab):
    lines = lab("methods").out.splitlines()
    assert {line.split()[0] for line in lines if line.startswith(" ")} == set(dl.METHODS)
