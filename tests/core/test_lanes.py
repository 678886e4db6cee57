"""Formulas that are compiled for a vector of pixels at a time give what NumPy gives."""

import numpy as np
import pytest

from denoise_lib.core.lanes import (
    LANES,
    Running,
    along,
    at_least,
    blank,
    choose,
    exactly_along,
    kernel,
    power_of_two,
    span,
    when,
)


@kernel
def formula(source, planes, gain, out):
    for y in span(0, 2):
        for x in exactly_along(out.shape[2]):
            a, b = source[planes, y, x + 3]
            out[0, y, x] = (1 - a) * gain / (2 + b) + np.sqrt(source[0, (y + 1) % 2, x])
            out[1, y, x] = choose(a > b, a, 0.25) + at_least(b, 0.5)
            out[2, y, x] = power_of_two(127 - 100 * a)


@pytest.mark.parametrize("width", [3, 32, 37])
def test_a_formula_matches_numpy(width):
    source, out = np.random.default_rng(0).random((3, 2, 40), np.float32), blank(4, 2, width)
    formula(source, (2, 1), 1.5, out)
    a, b = source[[2, 1], :, 3 : 3 + width]
    first = (1 - a) * 1.5 / (2 + b) + np.sqrt(source[0, ::-1, :width])
    second = np.where(a > b, a, 0.25) + np.maximum(b, 0.5)
    np.testing.assert_allclose(out[:2], [first, second], rtol=1e-5)
    np.testing.assert_allclose(out[2], 2 ** (-100 * a), rtol=2e-4)
    assert not out[3].any()


@kernel
def sum_odd_rows(source, out):
    for x in along(0, out.shape[0]):
        total = Running(0)
        for y in span(0, source.shape[0]):
            for _ in when((y % 2).equals(1)):
                total.value += source[y, x]
        out[x] = total.value


def test_loops_and_conditions_run_as_in_python():
    source, out = np.random.default_rng(0).random((7, 2 * LANES), np.float32), blank(2 * LANES)
    sum_odd_rows(source, out)
    np.testing.assert_allclose(out, source[1::2].sum(axis=0), rtol=1e-6)


def test_blank_planes_start_on_a_cache_line():
    assert all(blank(count, 5).ctypes.data % 64 == 0 for count in range(1, 9))
