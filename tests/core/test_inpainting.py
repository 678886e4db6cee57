import numpy as np
import pytest
from scipy import special

import denoise_lib as dl
from denoise_lib.bench.studies.scratches import biharmonic, mended, scratched
from denoise_lib.core.inpainting import inpaint
from denoise_lib.diagnosis.validity import examine

ROWS, COLUMNS = np.indices((64, 80))


@pytest.mark.parametrize("slope", [0, 0.5, -1])
def test_an_edge_goes_on_across_a_scratch(slope):
    edge = 100 + 80 * special.erf((COLUMNS - 40 - slope * (ROWS - 32)) / 1.5)
    scratch = abs(ROWS - 32) <= 1
    result = mended(np.where(scratch, 255, edge), scratch)
    assert np.abs(result - edge)[scratch].max() < 12
    assert np.array_equal(result[~scratch], edge[~scratch])


def test_a_photograph_is_mended_as_well_as_by_biharmonic_inpainting():
    clean = dl.sample("astronaut", 128)
    noisy, mask = scratched(clean, np.random.default_rng(0))
    ours, theirs = (np.std(f(noisy, mask)[mask] - 1.0 * clean[mask]) for f in (mended, biharmonic))
    assert ours < theirs


def test_a_value_depends_neither_on_the_others_asked_for_nor_on_what_was_in_the_hole():
    values = np.random.default_rng(0).normal(100, 5, (64, 80, 1))
    values[30, 50:70] = np.nan
    bad = ((np.hypot(ROWS - 30, COLUMNS - 30) < 14) | (COLUMNS == 0))[..., np.newaxis]
    places = np.nonzero(bad)
    whole = inpaint(examine(values), bad, places)
    assert whole.min() > 80 and whole.max() < 120
    values[bad] += 40
    some = inpaint(examine(values), bad, tuple(at[300:310] for at in places))
    np.testing.assert_allclose(some, whole[300:310], rtol=1e-6)
