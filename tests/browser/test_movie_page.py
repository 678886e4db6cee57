"""A movie in the Denoise dashboard."""

from playwright.sync_api import expect


def test_a_movie_plays_and_a_pixel_shows_its_history(open_dashboard):
    page = open_dashboard("denoise")
    page.get_by_label("Example").select_option(label="Movie, with grain")
    expect(page.locator(".dl-outcome")).to_contain_text("This plane")
    frame = page.locator(".dl-planes .widget-readout")
    page.get_by_role("button", name="Next").click()
    expect(frame).to_have_text("2")
    page.get_by_role("button", name="Play").click()
    expect(frame).to_have_text("16")
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    page.get_by_role("button", name="Back").click()
    page.locator(".dl-stage:visible").press("Enter")
    expect(page.locator(".dl-pixel")).to_contain_text("This pixel drew on 9 other time points")
    expect(page.locator(".dl-pixel .scatterlayer .point")).to_have_count(16)
    expect(page.get_by_role("button", name="Adapt to this stack")).to_be_visible()
