"""Cosmic-ray tracks. The oracle is the frame before its hits were added."""

import numpy as np
import pytest
from astropy.io import fits
from scipy import ndimage

import denoise_lib as dl
from denoise_lib.bench.graphics import graphics
from denoise_lib.bench.spots import points_of_light
from denoise_lib.bench.stars import drawn_hit, pasted, read_hits, sky_noise, star_field
from denoise_lib.damage.tracks.frame import MARGIN, Frame
from denoise_lib.damage.tracks.sharpness import touching
from denoise_lib.diagnosis.validity import examine

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SKY, SIDE = 400, 128
NOISE = sky_noise(SKY)


def with_tracks(frame, count=6, seed=0):
    rng = np.random.default_rng(seed)
    return pasted(frame, [drawn_hit(rng, NOISE) for _ in range(count)], rng).image


def exposures(light, seed=0):
    return (np.random.default_rng(seed).poisson(SKY + light) / 2).astype(np.float32)


def stars(seed=0, width=2.5, count=14, shift=0):
    rng = np.random.default_rng(seed)
    places, heights = rng.uniform(8, SIDE - 8, (count, 2)), rng.uniform(200, 4000, count)
    return points_of_light(SIDE, places + shift, heights, np.full(count, width))


def series(lights):
    clean = exposures(np.array(lights))
    return clean, np.array([with_tracks(frame, 4, seed) for seed, frame in enumerate(clean)])


def mended(clean, hit, result):
    charge = hit - clean
    return np.mean((abs(result - clean) < charge / 4)[charge > 0])


def findings(image, **declared):
    channels = dl.Job(image, **declared).channels
    return [each for channel in channels for each in channel.findings if each.kind == "tracks"]


@pytest.mark.parametrize("width", [1.5, 2, 3, 4])
def test_tracks_among_stars_are_mended_and_nothing_far_from_them_changes(width):
    clean = star_field(1, width, SKY, 384).counts
    hit = with_tracks(clean, 60)
    result = dl.denoise(hit, "tracks")
    assert mended(clean, hit, result) > 0.97
    assert (result <= hit).all()
    assert (result == hit)[~ndimage.maximum_filter(hit != clean, 7)].all()
    np.testing.assert_array_equal(dl.denoise(clean, "tracks"), clean)


def test_a_hit_three_pixels_thick_goes_with_its_faint_rim():
    clean, charge = exposures(stars()), np.zeros((SIDE, SIDE))
    charge[20:40, 60:63] = np.array([15, 90, 40]) * NOISE
    hit = (clean + charge).astype(np.float32)
    assert mended(clean, hit, dl.denoise(hit, "tracks")) > 0.95


@pytest.mark.parametrize("width", [2.5, 4])
def test_a_star_that_a_track_grazes_keeps_its_light(width):
    star = points_of_light(SIDE, np.array([[64.3, 64.4]]), np.array([2600.0]), np.array([width]))
    clean, steps = exposures(star + stars(3, width)), np.arange(-10, 10)
    hit = clean.copy()
    hit[66 + steps, 62 + steps] += 50 * NOISE
    lost = (clean - dl.denoise(hit, "tracks"))[58:71, 58:71].sum()
    assert abs(lost) < 0.15 * star.sum() / 2


def test_a_saturated_star_is_no_hit():
    light = stars() + points_of_light(
        SIDE, np.array([[60.2, 70.6]]), np.array([3e6]), np.ones(1) * 3
    )
    frame = np.minimum(exposures(light), 65535).astype(np.uint16)
    np.testing.assert_array_equal(dl.denoise(frame, "tracks"), frame)


def test_the_lines_of_a_spectrum_go_on_under_a_track():
    columns = np.arange(SIDE)
    lines = sum(3000 * np.exp(-((columns - at) ** 2) / 6) for at in (30, 52.5, 64, 100))
    clean, steps = exposures(np.tile(lines, (SIDE, 1))), np.arange(30)
    hit = clean.copy()
    hit[40 + steps, 45 + steps] += 3000
    hit[80 + steps, 8 + steps // 3] += 3000
    assert abs(dl.denoise(hit, "tracks") - clean).max() < 150
    assert findings(hit) and not findings(clean)


def test_gaps_are_neither_used_nor_changed():
    clean = exposures(stars())
    hit = with_tracks(clean)
    hit[:, :70] = np.nan
    result = dl.denoise(hit, "tracks")
    assert np.isnan(result[:, :70]).all() and mended(clean, hit, result) > 0.9


def test_one_frame_s_tracks_are_named_and_left_unless_asked_for():
    clean = exposures(stars())
    hit = with_tracks(clean)
    left, asked = dl.restore(hit), dl.restore(hit, also=["tracks"])
    assert "cosmic-ray tracks" in left.noise.summary and 'also=["tracks"]' in left.noise.summary
    assert mended(clean, hit, left.image) < 0.2
    assert mended(clean, hit, asked.image) > 0.9
    assert asked.steps[0].title == "Remove cosmic-ray tracks"


def test_each_changed_pixel_has_a_reason_and_no_other_does():
    hit = np.moveaxis(series([stars()] * 2)[1], 0, -1)
    plan = dl.Job(hit, axes="YXT").plan("tracks")
    changed = plan.run() != hit
    assert changed.any()
    for index in np.argwhere(ndimage.binary_dilation(changed)):
        assert ("cosmic-ray hit" in (plan.reason(*index) or "")) == changed[*index]
    with pytest.raises(dl.DenoiseError, match="not the index"):
        plan.reason(3, 4)


@pytest.mark.parametrize("drift", [0, 3.4])
def test_other_frames_prove_tracks_and_a_line_in_all_of_them_stays(drift):
    lights = np.array([stars(shift=drift * n) for n in range(4)])
    lights[:, np.arange(5, 25), np.arange(90, 110)] += 1000
    clean, hit = series(lights)
    assert [each.proven for each in findings(hit, axes="TYX")] == [True]
    result = dl.denoise(hit, "tracks", axes="TYX")
    assert mended(clean, hit, result) > 0.95
    assert (result >= clean)[:, np.arange(5, 25), np.arange(90, 110)].mean() > 0.95
    assert not findings(clean, axes="TYX")


def test_a_thin_line_that_moves_is_not_proven():
    lights, steps = np.array([stars()] * 4), np.arange(30)
    for number, light in enumerate(lights):
        light[20 + steps, 70 + steps // 2 + 3 * number] += 1000
    clean = exposures(lights)
    assert not findings(clean, axes="TYX")
    np.testing.assert_array_equal(dl.denoise(clean, "tracks", axes="TYX"), clean)


def test_auto_mends_a_hit_before_it_mixes_the_planes():
    clean = exposures(np.array([stars()] * 5))
    hit, steps = clean.copy(), np.arange(20)
    hit[2, 50 + steps, 40 + steps // 2] += 300 * NOISE
    result = dl.restore(hit, axes="TYX")
    assert "osmic-ray tracks" in result.noise.summary and "left in" not in result.noise.summary
    assert abs(result.image - dl.denoise(clean, axes="TYX")).max() < 4 * NOISE


def test_a_track_over_a_bright_star_is_filled_from_the_other_frames():
    star = points_of_light(SIDE, np.array([[64.3, 64.4]]), np.array([8000.0]), np.array([4.0]))
    clean, steps = exposures(np.array([star + stars(3, 4)] * 3)), np.arange(-12, 12)
    hit = clean.copy()
    hit[1, 64 + steps, 64 + steps] += 80 * NOISE
    assert mended(clean, hit, dl.denoise(hit, "tracks", axes="TYX")) == 1


@pytest.mark.parametrize("width", [1.5, 2.5])
@pytest.mark.parametrize("steady", [0, 14])
def test_a_flash_is_never_a_track(width, steady):
    flashes = [stars(10 + n, width, 3) for n in range(4)]
    clean, hit = series([stars(0, width, steady) + each for each in flashes])
    assert not findings(clean, axes="TYX")
    result, untouched = dl.denoise(hit, "tracks", axes="TYX"), hit == clean
    bright = (np.array(flashes) > 100) & ndimage.minimum_filter(untouched, (1, 5, 5))
    np.testing.assert_array_equal(result[bright], clean[bright])


@pytest.mark.parametrize(
    ("seeds", "declared"), [((0, 1, 2), {}), ((0, 0, 0), {"across": ""})], ids=["unlike", "apart"]
)
def test_frames_of_other_scenes_or_that_are_kept_apart_prove_nothing(seeds, declared):
    _, hit = series([stars(seed, count=40) for seed in seeds])
    assert [each.proven for each in findings(hit, axes="TYX", **declared)] == [False]


def test_pictures_with_sharp_detail_of_their_own_are_not_said_to_have_tracks():
    rng = np.random.default_rng(0)
    photons = rng.gamma(rng.poisson(0.02, (256, 256)), 400)
    smeared = ndimage.convolve1d(photons, [1, 0.5, 0.25, 0.12, 0.06]) + rng.normal(0, 2, (256, 256))
    photographs = [dl.sample(name) for name in ("camera", "chelsea", "coins")]
    noises = dl.GaussianNoise(25, clip=True), dl.ImpulseNoise("uniform", 0.1)
    noisy = [dl.add_noise(photograph, noise, 0) for photograph in photographs for noise in noises]
    for picture in (photons, smeared, *photographs, *noisy, *graphics().values()):
        assert not findings(picture)


@pytest.mark.parametrize("share", [0, 0.05, 0.4])
def test_groups_are_those_of_scipy(share):
    mask = np.random.default_rng(0).random((40, 50)) < share
    frame = Frame.of(examine(np.zeros((40, 50, 1))), 0)
    labels = touching(frame, np.flatnonzero(np.pad(mask, MARGIN)))
    np.testing.assert_array_equal(labels + 1, ndimage.label(mask, np.ones((3, 3)))[0][mask])


def test_a_table_of_hits_is_read(tmp_path):
    runs = {"fp_id": [4, 4, 7], "x0": [11, 10, 0], "y0": [20, 21, 3]}
    columns = [fits.Column(name, "I", array=values) for name, values in runs.items()]
    columns.append(fits.Column("pixel_values", "PJ()", array=[[5, 6], [7], [9]]))
    fits.BinTableHDU.from_columns(columns).writeto(tmp_path / "hits.fits")
    hits = {number: hit.tolist() for number, hit in read_hits(tmp_path / "hits.fits").items()}
    assert hits == {4: [[0, 5, 6], [7, 0, 0]], 7: [[9]]}
