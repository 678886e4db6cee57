"""Each kernel of the repair against a plain NumPy or SciPy twin."""

from itertools import product

import numpy as np
import pytest
from scipy import ndimage, stats

from denoise_lib.impulse.repair import hypotheses, prediction
from denoise_lib.impulse.repair.inference import GRAIN
from denoise_lib.impulse.repair.neighbours import count_twins, median_of_nine
from denoise_lib.impulse.repair.prediction import BASE_WEIGHTS, PAIRS, Beliefs, Fit, Spread
from denoise_lib.impulse.repair.screen import squared_distances
from denoise_lib.impulse.repair.sheet import Sheet
from denoise_lib.impulse.repair.window import Window

SHEET = Sheet(31, 24)  # no spare columns
CHANNELS = pytest.mark.parametrize("channels", [1, 3])


def random(*shape, seed=0):
    return np.random.default_rng(seed).random(shape, np.float32)


def planes(count, seed):
    return random(count, SHEET.height, SHEET.width, seed=seed)


def shifted(values, down, right, mode="reflect"):
    padded = np.pad(values, [(0, 0)] * (values.ndim - 2) + [(3, 3)] * 2, mode)
    return np.roll(padded, (-down, -right), (-2, -1))[..., 3:-3, 3:-3]


def pair_means(values):
    return np.array([(shifted(values, d, r) + shifted(values, -d, -r)) / 2 for d, r in PAIRS])


def ring(values, shape, cell=1):
    """A cell weighs another by the mean weight between their pixels, and itself by nothing."""
    taps = np.array([*shape[:0:-1], *shape], float) / (2 * sum(shape) - shape[0])
    rows, centre = np.arange(cell), len(shape) - 1
    gaps = np.arange(-(centre // cell), centre // cell + 1) * cell
    down = np.pad(taps, cell)[cell + centre + np.add.outer(gaps, rows - rows[:, None])]
    weights = np.outer(down.mean(axis=(1, 2)), taps)
    weights /= weights.sum() * cell
    weights[len(gaps) // 2, centre] = 0
    cells = np.add.reduceat(values.astype(np.float64), np.arange(0, SHEET.height, cell), axis=-2)
    weights = weights.reshape((1,) * (values.ndim - 2) + weights.shape)
    return ndimage.correlate(cells, weights, mode="constant").repeat(cell, -2)[
        ..., : SHEET.height, :
    ]


def grid(values):
    return SHEET.grid(SHEET.flatten(values))


def shown(values):
    return SHEET.picture(values.reshape(len(values), -1)).copy()


def beliefs(channels):
    """Random beliefs as the kernels take them, and as plain pictures."""
    sizes = [channels] * 3 + [len(PAIRS), channels * (channels + 1) // 2, channels, 3]
    pictures = [planes(size, seed) for seed, size in enumerate(sizes)]
    for values in pictures[:3]:
        values *= 12
    pictures[3][:, 1::2] = pictures[3][:, :-1:2]  # two rows share their weights
    pictures[-1][1] *= pictures[-1][0]  # all channels are hit less often than any is
    roots = 2 * random(channels, channels, SHEET.height, SHEET.width)
    matrices = np.einsum("ikhw,jkhw->ijhw", roots, roots) + np.eye(channels)[..., None, None] / 4
    pictures[4][:] = matrices[np.tril_indices(channels)]
    at = Beliefs(tuple(range(channels)), SHEET.grid(SHEET.inside), *map(grid, pictures))
    at = at._replace(weights=at.weights[:, ::2].copy())
    return at, Beliefs((), None, *pictures), matrices


def trust_in(plain, touched, lost):
    any_hit, all_hit, _ = plain.summary
    return (1 - any_hit) + touched * (any_hit - all_hit) + lost * all_hit


def test_the_margin_mirrors_the_picture():
    picture = planes(2, 0)
    flat = SHEET.flatten(picture, mirror=False)
    SHEET.mirror(flat)
    assert np.array_equal(flat, SHEET.flatten(picture))
    assert np.array_equal(SHEET.picture(flat), picture)


@pytest.mark.parametrize("gap", [1, 2])
def test_median_of_nine(gap):
    picture, footprint = planes(2, 0), np.zeros((1, 2 * gap + 1, 2 * gap + 1), bool)
    footprint[:, ::gap, ::gap] = True
    found = SHEET.picture(median_of_nine(SHEET.flatten(picture), SHEET.stride, gap))
    assert np.array_equal(found, ndimage.median_filter(picture, footprint=footprint, mode="mirror"))


@CHANNELS
def test_twins_are_counted_inside_the_picture_only(channels):
    picture = np.ceil(2 * planes(channels, 0))
    around = product(range(-3, 4), repeat=2)
    expected = sum((shifted(picture, *at, "constant") == picture).all(axis=0) for at in around) - 1
    found = count_twins(SHEET.flatten(picture), SHEET.inside, SHEET.stride)
    assert np.array_equal(SHEET.picture(found), expected)


@pytest.mark.parametrize("shape", [(3, 2, 1), (7, 6, 3, 1), (5, 4, 4, 2, 1)])
def test_pool_leaves_out_the_centre(shape):
    picture = planes(1, 0)
    pooled = SHEET.grid(SHEET.flatten(picture, mirror=False))
    prediction.pool(pooled, Window.of(shape, 1, SHEET.stride))
    np.testing.assert_allclose(shown(pooled), ring(picture, shape), atol=1e-6)


@CHANNELS
def test_the_first_guess_spares_crowds_of_outliers(channels):
    (at, plain, _), median, shape = beliefs(channels), planes(channels, 7), (7, 6, 3, 1)
    outlying, free = planes(channels, 8) < 0.3, planes(1, 9) < 0.8
    masks = (SHEET.grid(SHEET.flatten(each, mirror=False)) > 0 for each in (outlying, free))
    prediction.guess(at, *masks, grid(median), 0.271, Window.of(shape, 1, SHEET.stride))
    hit = outlying & free & (ring(outlying.mean(axis=0), shape) < 0.271)
    assert np.array_equal(shown(at.hit), hit)
    assert np.array_equal(shown(at.summary)[:2], [hit.any(axis=0), hit.all(axis=0)])
    np.testing.assert_allclose(shown(at.estimate), np.where(hit, median, plain.observed), atol=1e-5)


@CHANNELS
def test_blur_averages_what_is_believed_clean(channels):
    (at, plain, _), shape = beliefs(channels), (3, 2, 1)
    prediction.blur(at, Window.of(shape, 2 * channels, SHEET.stride))
    faith = 1.001 - plain.hit
    expected = ring(faith * plain.observed, shape) / ring(faith, shape)
    np.testing.assert_allclose(shown(at.prediction), expected, atol=1e-4)


@CHANNELS
def test_predict(channels):
    at, plain, _ = beliefs(channels)
    prediction.predict(at)
    expected = (plain.weights[:, np.newaxis] * pair_means(plain.estimate)).sum(axis=0)
    np.testing.assert_allclose(shown(at.prediction), expected, atol=1e-4)


@CHANNELS
@pytest.mark.parametrize("free", [4, 8])
def test_fitted_weights_solve_the_ridge_regression(channels, free):
    (at, plain, matrices), shared, shape = beliefs(channels), 0.6, (7, 6, 5, 4, 3, 2, 1)
    window = Window.of(shape, prediction.moments(free), SHEET.stride, cell=2)
    prediction.fit_weights(at, Fit(PAIRS[:free], shared), window)

    means = pair_means(plain.estimate)
    terms = np.concatenate([means[:free], [plain.estimate]]) - np.tensordot(BASE_WEIGHTS, means, 1)
    terms -= shared * terms.mean(axis=1, keepdims=True)
    trust = trust_in(plain, *prediction.FITTING_TRUST) * 30 / (np.trace(matrices) + 1.5)
    moments = ring(trust * np.einsum("ichw,jchw->ijhw", terms, terms), shape, 2).transpose(
        2, 3, 0, 1
    )
    matrix = moments[..., :free, :free] * (1 + prediction.DAMPING * np.eye(free))
    change = np.linalg.solve(matrix + prediction.RIDGE * np.eye(free), moments[..., :free, free:])
    change = np.pad(change[..., 0].transpose(2, 0, 1), [(0, len(PAIRS) - free), (0, 0), (0, 0)])
    expected = change + BASE_WEIGHTS[:, None, None] * (1 - change.sum(axis=0))
    np.testing.assert_allclose(shown(at.weights.repeat(2, axis=1)[:, :-1]), expected, atol=1e-4)


@CHANNELS
@pytest.mark.parametrize("cell", [1, 2])
def test_pool_covariance(channels, cell):
    (at, plain, _), shape = beliefs(channels), (7, 6, 5, 4, 3, 2, 1)
    spread = Spread((0.4, 0.3, 0.2, 0.1), scale=0.8, floor=0.1, peak=0.2, trust=(0.3, 0.1))
    window = Window.of(shape, len(at.covariance) + 1, SHEET.stride, cell)
    kept = np.zeros((prediction.ERROR_ROWS, channels + 1, SHEET.stride + 2), np.float32)
    prediction.pool_covariance(at, spread, window, kept)

    def outer(vectors):
        return vectors[:, np.newaxis] * vectors

    trust, excess = trust_in(plain, *spread.trust), plain.estimate - plain.prediction
    errors = np.where(plain.summary[0] > 0.5, plain.estimate, plain.observed) - plain.prediction
    sums, total = ring(trust * outer(errors), shape, cell), ring(trust, shape, cell)
    for (pair, share), side in product(enumerate(spread.near), (1, -1)):
        there = side * PAIRS[pair][0], side * PAIRS[pair][1]
        faith = share * shifted(trust, *there, "constant")
        sums += faith * outer(shifted(errors, *there) + plain.weights[pair] / 2 * excess)
        total += faith
    means, identity = pair_means(plain.estimate), np.eye(channels)[..., None, None]
    rise = 2 * (means[0] + means[1] - means[4] - means[5])
    power = np.mean(rise**2, axis=0)
    bump = spread.peak * rise * power / (power + prediction.LEAST_RISE**2)
    expected = (spread.scale * sums / total + outer(bump)) * (1 + prediction.SLACK * identity)
    expected = (expected + spread.floor * identity)[np.tril_indices(channels)]
    np.testing.assert_allclose(shown(at.covariance), expected, atol=1e-4, rtol=1e-5)


@CHANNELS
@pytest.mark.parametrize("freedom", [6, 8, 16])
def test_weighing_is_bayes_rule(channels, freedom):
    at, plain, matrices = beliefs(channels)
    odds, whole = planes(channels, 8) / 100, planes(1, 9) / 1e5
    peaks = hypotheses.student_peaks(freedom)
    hypotheses.weigh(at, (grid(odds), grid(whole)), float(freedom), peaks)
    estimate, hit, summary = map(shown, (at.estimate, at.hit, at.summary))

    patterns = np.array(list(product([False, True], repeat=channels)))
    for y, x in zip(range(SHEET.height), range(SHEET.width), strict=False):
        error, matrix = (plain.observed - plain.prediction)[:, y, x], matrices[..., y, x]
        weights, values = [], []
        for struck in patterns[:-1]:
            clean = matrix[np.ix_(~struck, ~struck)]
            density = stats.multivariate_t.pdf(error[~struck], shape=clean, df=freedom)
            weights.append(density * odds[struck, y, x].prod())
            values.append(matrix[:, ~struck] @ np.linalg.solve(clean, error[~struck]))
        weights = np.array([*weights, odds[:, y, x].prod() + whole[0, y, x]])
        weights /= weights.sum()
        expected = [1 - weights[0], weights[-1], error @ np.linalg.solve(matrix, error)]
        np.testing.assert_allclose(summary[:, y, x], expected, rtol=1e-3, atol=1e-5)
        np.testing.assert_allclose(hit[:, y, x], weights @ patterns, atol=1e-4)
        mended = plain.prediction[:, y, x] + weights[:-1] @ values
        np.testing.assert_allclose(estimate[:, y, x], mended, atol=1e-3)


@CHANNELS
def test_the_screens_distances(channels):
    picture, (_, shape, spread, _) = 12 * planes(channels, 0), GRAIN
    means, identity = pair_means(picture), np.eye(channels)[..., None, None]
    errors, rise = picture - means[:4].mean(axis=0), 2 * (means[0] + means[1] - means[4] - means[5])
    power = np.mean(rise**2, axis=0)
    bump = spread.peak * rise * power / (power + prediction.LEAST_RISE**2)
    pooled = ring(errors[:, None] * errors, shape, 2) / ring(np.ones_like(power), shape, 2)
    matrices = (spread.scale * pooled + bump[:, None] * bump) * (1 + prediction.SLACK * identity)
    inverses = np.linalg.inv((matrices + spread.floor * identity).transpose(2, 3, 0, 1))
    expected = np.einsum("ihw,hwij,jhw->hw", errors, inverses, errors)
    np.testing.assert_allclose(squared_distances(3 * picture, 3), expected, rtol=1e-3, atol=1e-4)
