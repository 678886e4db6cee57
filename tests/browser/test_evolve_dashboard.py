"""The Evolve dashboard: each control is moved, and the page checked against the library."""

import re

from PIL import Image
from playwright.sync_api import expect

import denoise_lib as dl
from denoise_lib.files.trees import read_tree, shipped_tree
from denoise_lib.training.evolution.algorithm import Settings, evolve
from denoise_lib.training.evolution.fitness import Lesson

CURVE = "plot => plot.data[0].y"


def slide(page, label, key, expected):
    slider = page.locator(".widget-slider", has_text=label)
    slider.get_by_role("slider").press(key)
    expect(slider.locator(".widget-readout")).to_have_text(expected)


def test_every_control(open_dashboard, tmp_path):
    page = open_dashboard("evolve")
    status, formula = page.locator(".dl-outcome"), page.locator(".dl-formula")
    start, stop = (page.get_by_role("button", name=name) for name in ("Start", "Stop"))
    curve, sizes = (page.locator(".js-plotly-plot").nth(n) for n in (0, 1))
    page.get_by_label("Terminals").select_option("likelihood")
    expect(formula).to_contain_text(shipped_tree("likelihood").formula)
    page.get_by_label("Terminals").select_option("paper")
    expect(formula).to_contain_text(shipped_tree().formula)

    slide(page, "Generations", "End", "500")
    start.dblclick()
    expect(status).to_contain_text(re.compile("Evolving: generation [1-9]"))
    stop.click()
    expect(status).to_contain_text("Stopped")

    picture, noise = dl.sample("coffee", 64), dl.ImpulseNoise("uniform", 0.11)
    Image.fromarray(picture).save(tmp_path / "own.png")
    page.locator("input[type=file]").first.set_input_files(tmp_path / "own.png")
    expect(page.get_by_label("Picture", exact=True)).to_have_value("own.png")
    page.get_by_label("Noise", exact=True).select_option("uniform")
    page.get_by_label("Fitness", exact=True).select_option("F1")
    page.get_by_label("Survivors").select_option("children")
    page.get_by_label("Seed").fill("3")
    for label, key, expected in [
        ("Density", "ArrowRight", "0.11"),
        ("Population", "ArrowLeft", "90"),
        ("Generations", "Home", "10"),
        ("Crossover", "ArrowLeft", "0.85"),
        ("Mutation", "ArrowRight", "0.15"),
        ("Tournament", "ArrowRight", "4"),
        ("Node cost", "ArrowRight", "0.0001"),
        ("Max nodes", "ArrowLeft", "23"),
    ]:
        slide(page, label, key, expected)
    start.click()
    settings = Settings(90, 0.85, 0.15, 4, "children", 10, "f1", 0.0001, 23, 3)
    history = list(evolve(Lesson(picture, noise, 3), settings))
    last = history[-1]
    expect(status).to_contain_text("Finished: generation 10 of 10")
    expect(formula).to_contain_text(last.best.tree.formula)
    expect(page.locator(".dl-node")).to_have_count(len(last.best.tree))
    expect(sizes.locator(".trace").first.locator(".point")).to_have_count(len(last.by_size))
    assert curve.evaluate(CURVE) == [generation.best.fitness for generation in history]

    smallest = last.front[0].tree
    sizes.locator(".trace").nth(1).locator(".point").first.click(force=True, delay=100)
    expect(page.locator(".dl-node")).to_have_count(len(smallest))
    size = max(last.by_size)
    page.get_by_label("Tree", exact=True).select_option(f"the best of size {size}")
    expect(page.locator(".dl-node")).to_have_count(size)
    sizes.locator(".trace").nth(1).locator(".point").first.click(force=True, delay=100)
    expect(page.locator(".dl-node")).to_have_count(len(smallest))
    page.get_by_label("Tree", exact=True).select_option(f"the best of size {size}")
    expect(page.locator(".dl-node")).to_have_count(size)
    with page.expect_download() as arriving:
        page.get_by_role("button", name="Download this tree").click()
    tree = read_tree(arriving.value.path())
    assert tree == last.by_size[size].tree

    page.get_by_label("Try it on").select_option("rocket")
    rocket = dl.sample("rocket", 256)
    tried = dl.denoise(dl.add_noise(rocket, noise, rng=0), "gp", model=tree)
    label = f"This tree: {dl.score(rocket, tried).psnr:.2f} dB"
    expect(page.locator(".dl-label").nth(1)).to_have_text(label)
