import json

import numpy as np
import pytest

import denoise_lib as dl
from denoise_lib.files.models.base import shipped
from denoise_lib.files.priors import read_prior
from denoise_lib.files.tunings import read_tuning

FOE = "2 2\n0 0 1 1\n0 1 0 1\n\n0.5 2.5e-01\n1 2 3 -6\n1 -1 1 -1\n"


@pytest.mark.parametrize("text", [FOE, "\ufeff" + FOE.replace("\n", "\r\n").replace(" ", "\t")])
def test_a_foe_file_puts_each_coefficient_at_its_coordinates(tmp_path, text):
    (tmp_path / "a.FOE").write_bytes(text.encode())
    prior = read_prior(tmp_path / "a.FOE")
    assert prior.filters.tolist() == [[[1, 3], [2, -6]], [[1, 1], [-1, -1]]]
    assert prior.alphas.tolist() == [0.5, 0.25]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "only numbers"),
        (FOE.replace("0.5", "0,5"), "only numbers"),
        (FOE[:-4], "call for 18 numbers, not 17"),
        (FOE.replace("2 2", "2000000 2", 1), "size 2 to 9"),
        (FOE.replace("0 0 1 1", "0 0 1 0"), "each place"),
        (FOE.replace("0.5", "-0.5"), "no alpha negative"),
        (FOE.replace("-6", "nan"), "must be below"),
        ("1 " * 600_000, "too large"),
    ],
    ids=range(8),
)
def test_a_broken_foe_file_is_refused(tmp_path, text, words):
    (tmp_path / "a.foe").write_text(text)
    with pytest.raises(dl.DenoiseError, match=f"a.foe .*{words}"):
        read_prior(tmp_path / "a.foe")


@pytest.mark.parametrize("name", ["a.foe", "a.safetensors"])
def test_damaged_priors_load_whole_or_are_refused(tmp_path, name):
    whole = FOE.encode() if name == "a.foe" else shipped("foe.safetensors").read_bytes()
    rng, refused = np.random.default_rng(0), 0
    for _ in range(200):
        data = bytearray(whole)
        data[rng.integers(min(len(data), 500))] = rng.choice(list(b"019 -.e\n\xff{"))
        (tmp_path / name).write_bytes(data)
        try:
            prior = read_prior(tmp_path / name)
        except dl.DenoiseError as error:
            refused += name in str(error)
        else:
            assert np.isfinite(prior.filters).all() and len(prior.filters) == len(prior.alphas)
    assert refused > 50


@pytest.mark.parametrize(
    ("change", "words"),
    [({"version": 2}, "version"), ({"levels": [20, 10]}, "must rise"), ({"psnr": []}, "a row per")],
)
def test_a_broken_table_is_refused(tmp_path, change, words):
    table = json.loads(shipped("ensemble.json").read_bytes())
    (tmp_path / "t.json").write_text(json.dumps(table | change))
    with pytest.raises(dl.DenoiseError, match=words):
        read_tuning(tmp_path / "t.json")
