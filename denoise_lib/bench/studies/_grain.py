"""What the studies of grain removal share."""

from importlib.util import find_spec

from denoise_lib.bench.entries import Entry
from denoise_lib.pipeline.settings import Effort

HAS_BM3D = find_spec("bm3d") is not None


def told(effort: Effort = "normal") -> Entry:
    """Our method at this effort, given the true σ."""
    return Entry("gaussian", f"gaussian, {effort}", {"effort": effort}, told="sigma")
