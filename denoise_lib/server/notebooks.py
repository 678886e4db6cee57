"""Open the user's copy of the notebooks in JupyterLab."""

from pathlib import Path

from denoise_lib.server.folders import use_our_jupyter_files

FIRST_NOTEBOOK = "00_start.ipynb"


def open_lab(folder: Path, port: int, open_browser: bool) -> None:
    """Run JupyterLab on ``folder`` until interrupted. It prints its own link."""
    from jupyterlab.labapp import LabApp

    use_our_jupyter_files()
    LabApp.launch_instance(
        [
            f"--ServerApp.root_dir={folder.resolve()}",
            f"--ServerApp.port={port}",
            f"--LabApp.default_url=/lab/tree/{FIRST_NOTEBOOK}",
            "--ServerApp.allow_root=True",  # as in most containers
            "--MappingKernelManager.transport_encryption=auto",
            "--LabApp.news_url=None",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            *([] if open_browser else ["--no-browser"]),
        ]
    )
