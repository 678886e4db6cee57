"""A damaged model is refused, or is one that runs."""

import json
import struct

import numpy as np
import pytest
import safetensors.numpy

from denoise_lib.diagnosis.gauge_file import read_gauge, shipped_gauge, write_gauge
from denoise_lib.files.experts import read_experts, write_experts
from denoise_lib.files.models.base import Provenance, shipped
from denoise_lib.files.models.networks import Network, read_network, write_network
from denoise_lib.files.priors import read_prior, shipped_prior, write_prior
from denoise_lib.files.trees import read_tree, write_tree
from denoise_lib.files.tunings import read_tuning
from denoise_lib.gaussian.coupled.model import Experts, shapes

MADE = Provenance(data="none", seed=0, budget="none")
FOE = b"2 2\n0 1 0 1\n0 0 1 1\n0.5 1.5\n0.1 -0.1 0.1 -0.1\n0.2 0.2 -0.2 -0.2\n"
TYPES = ["bool", "int8", "uint64", "float16", "float64", "complex64"]


def damaged_json(text):
    def make(damage):
        if damage.random() < 0.3:
            return damage.words(text)
        return json.dumps(damage.values(json.loads(text))).encode()

    return make


def check_weights(*arrays):
    assert all(array.dtype.kind == "f" and np.isfinite(array).all() for array in arrays)


def check_prior(prior):
    check_weights(prior.filters, prior.alphas)
    count, size, _ = prior.filters.shape
    assert (prior.filters.shape, prior.alphas.shape) == ((count, size, size), (count,))


@pytest.mark.parametrize("primitives", ["paper", "likelihood"])
def test_trees(fuzz, tmp_path, primitives):
    def check(tree):
        terminals = np.ones((len(tree.vocabulary.terminals), 3), np.float32)
        assert tree.formula and tree.flags(terminals).shape == (3,)
        write_tree(tmp_path / "again.json", tree)
        assert read_tree(tmp_path / "again.json") == tree

    make = damaged_json(shipped(f"tree-{primitives}.json").read_bytes())
    fuzz("tree.json", make, read_tree, check, 300)


def test_tunings(fuzz):
    def check(tuning):
        check_weights(tuning.psnr, tuning.weights)
        assert tuning.psnr.shape == (len(tuning.levels), len(tuning.candidates) + 1)

    make = damaged_json(json.dumps(json.loads(shipped("ensemble.json").read_bytes())).encode())
    fuzz("table.json", make, read_tuning, check, 100)


def test_foe_text(fuzz):
    fuzz("prior.foe", lambda damage: damage.words(FOE), read_prior, check_prior, 500)


def ones(*shape):
    return np.ones(shape, np.float32)


MODELS = {
    "prior": (lambda path: write_prior(path, shipped_prior(), MADE), read_prior, check_prior),
    "experts": (
        lambda path: write_experts(
            path, Experts(**{name: ones(*shape) for name, shape in shapes(1, 8, 8).items()}), MADE
        ),
        read_experts,
        lambda found: check_weights(*found[0].weights.values()),
    ),
    "gauge": (
        lambda path: write_gauge(path, shipped_gauge(), MADE),
        read_gauge,
        lambda found: check_weights(*found[0].values()),
    ),
    "network": (
        lambda path: write_network(
            path, Network(((ones(2, 3, 3, 3), ones(2)), (ones(1, 2, 3, 3), ones(1))), MADE)
        ),
        read_network,
        lambda network: check_weights(*sum(network.layers, ())),
    ),
}


@pytest.mark.parametrize("model", MODELS)
def test_safetensors(fuzz, tmp_path, model):
    write, read, check = MODELS[model]
    write(tmp_path / "sound")
    data = (tmp_path / "sound").read_bytes()
    end = 8 + int.from_bytes(data[:8], "little")
    table = json.loads(data[8:end])

    def with_table(text):
        return struct.pack("<Q", len(text)) + text + data[end:]

    def their_header(damage):
        return with_table(damaged_json(data[8:end])(damage))

    def our_header(damage):
        header = damaged_json(table["__metadata__"]["header"].encode())(damage).decode("latin-1")
        return with_table(json.dumps(table | {"__metadata__": {"header": header}}).encode())

    def an_array(damage):
        arrays = safetensors.numpy.load(data)
        array = arrays[name := damage.choice(sorted(arrays))]
        odd = np.full(array.shape, damage.choice([np.nan, np.inf, 1e300, -1.0]))
        others = [array.astype(damage.choice(TYPES)), odd, array[:0], array[None], ones()]
        return safetensors.numpy.save(arrays | {name: damage.choice(others)}, table["__metadata__"])

    def make(damage):
        ways = [their_header, our_header, an_array, lambda damage: damage.bytes(data)]
        return damage.choice(ways)(damage)

    fuzz("model.safetensors", make, read, check, 200)
