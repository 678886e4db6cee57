"""A pixel's story and the probability map tell what the method really did."""

import numpy as np
import pytest

import denoise_lib as dl
from denoise_lib.pipeline.explanation import explain_pixel, probability_map
from denoise_lib.views.pixel_story import odds, pixel_story, verdict

CLEAN = dl.sample("chelsea", 96)


def speckled():
    noisy, mask = dl.corrupt(CLEAN, dl.ImpulseNoise("salt-and-pepper", 0.05), rng=0)
    for place in ((40, 50), (0, 95)):
        noisy[place], mask[place] = CLEAN[place], (False, True, False)
        noisy[*place, 1] = 255
    return noisy, mask


@pytest.mark.parametrize("place", [(40, 50), (0, 95)])
def test_the_story_is_that_of_the_repair(place):
    noisy, _ = speckled()
    story = explain_pixel(dl.Job(noisy), *place)
    assert story.repaired.tolist() == dl.denoise(noisy, "impulse")[place].tolist()
    assert story.probability.round(2).tolist() == [0, 1, 0]
    assert (np.abs(story.predicted - CLEAN[place]) < 4 * story.spread).all()
    assert verdict(story).startswith("Hit in green.")
    assert pixel_story(story).count("<rect") == 2 * (story.before[..., 0].size + 2)


def test_the_story_is_in_the_images_own_values():
    noisy, _ = speckled()
    small, large = (explain_pixel(dl.Job(x), 40, 50) for x in (noisy, noisy * np.uint16(16) + 100))
    np.testing.assert_allclose(large.predicted, 16 * small.predicted + 100, rtol=1e-3)
    np.testing.assert_allclose(large.spread, 16 * small.spread, rtol=0.05)


def test_a_clean_picture_is_explained_too():
    story = explain_pixel(dl.Job(CLEAN), 5, 5)
    assert "no impulses" in verdict(story)
    assert story.repaired.tolist() == CLEAN[5, 5].tolist()
    assert not probability_map(dl.Job(CLEAN)).any()


def test_the_map_marks_the_hits_and_not_alpha():
    noisy, mask = speckled()
    probability = probability_map(dl.Job(np.dstack([noisy, noisy[..., 0] | 1])))
    assert probability.dtype == np.float32 and not probability[..., 3].any()
    assert dl.detection_scores(mask, probability[..., :3] > 0.5).f1 > 0.98


def test_places_that_do_not_exist_are_refused():
    with pytest.raises(dl.DenoiseError, match="outside"):
        explain_pixel(dl.Job(CLEAN), 96, 0)
    with pytest.raises(dl.DenoiseError, match="one plane"):
        explain_pixel(dl.Job(CLEAN, axes="TYX"), 0, 0)


def test_odds_in_words():
    assert [odds(p) for p in (0, 0.25, 0.9, 1)] == ["<1:999", "1:3", "9:1", ">999:1"]
