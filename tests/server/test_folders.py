from denoise_lib.server.folders import dashboard_names


def test_the_header_lists_the_dashboards_that_exist_with_denoise_first(tmp_path):
    for name in ("added.ipynb", "pareto.ipynb", "denoise.ipynb", "notes.txt"):
        (tmp_path / name).touch()
    assert dashboard_names(tmp_path) == ["denoise", "pareto", "added"]
