"""The filters that ours are compared with: the impulse paper's six, and the textbook ones."""

import math
from collections.abc import Callable
from functools import partial

from scipy import ndimage

from denoise_lib.baselines import block_matching, smoothing
from denoise_lib.baselines.fmpgf import fmpgf
from denoise_lib.baselines.gsapa import gsapa
from denoise_lib.baselines.idcnn import idcnn, reach
from denoise_lib.baselines.switching_median import NAFSM_RADIUS, dbain, nafsm
from denoise_lib.core.arrays import PEAK, Planes
from denoise_lib.files.models.networks import SHIPPED_NETWORK, read_network
from denoise_lib.impulse.vector_median import vector_median
from denoise_lib.pipeline.method import Method, Request
from denoise_lib.pipeline.step import Step, on_planes

SIGMA_LIMITS = (1e-4, 4 * PEAK)
"""In levels. Less is lost in rounding; with more, nothing of the picture is left to find."""


def _for_impulses(
    name: str, title: str, explanation: str, run: Callable[[Planes], Planes], halo: int | None
) -> Method:
    """A filter without settings."""
    steps = [Step(title, explanation, on_planes(run), halo)]
    return Method(name, title, "comparison", "impulses", lambda _: steps, adjustable=False)


def _grain_steps(
    request: Request,
    title: str,
    explanation: str,
    run: Callable[..., Planes],
    halo: Callable[[float], int] | None = None,
) -> list[Step]:
    least, most = SIGMA_LIMITS
    sigma = min(request.white_sigma, most)
    if sigma < least:
        return []
    return [
        Step(
            title, explanation, on_planes(partial(run, sigma=sigma)), halo(sigma) if halo else None
        )
    ]


def _for_grain(
    name: str,
    title: str,
    explanation: str,
    run: Callable[..., Planes],
    halo: Callable[[float], int] | None = None,
) -> Method:
    """A filter that takes the noise's deviation, on which its halo may depend."""
    plan = partial(_grain_steps, title=title, explanation=explanation, run=run, halo=halo)
    return Method(name, title, "comparison", "grain", plan)


def _idcnn_steps(request: Request) -> list[Step]:
    network = read_network(request.options.get("model", SHIPPED_NETWORK))
    explanation = (
        f"A network of {len(network.layers)} layers flags pixels, which take the mean of their "
        f"unflagged neighbours. It was trained for {network.provenance.budget}."
    )
    run = partial(idcnn, layers=network.layers)
    return [Step("IDCNN", explanation, on_planes(run), reach(network.layers))]


def _bm3d_steps(request: Request) -> list[Step]:
    block_matching.load_bm3d()
    explanation = "Similar blocks are stacked and filtered together. For non-commercial use only."
    return _grain_steps(request, "BM3D", explanation, block_matching.bm3d)


METHODS = (
    _for_impulses(
        "vmf",
        "Vector median",
        "Every pixel becomes the one in its 3×3 window that is nearest to all the others.",
        vector_median,
        halo=1,
    ),
    _for_impulses(
        "dbain",
        "Decision-based median, for salt and pepper",
        "Black and white samples take their 3×3 median, or else the sample to their left.",
        dbain,
        halo=None,
    ),
    _for_impulses(
        "nafsm",
        "Fuzzy switching median, for salt and pepper",
        "Black and white samples move towards the median of the others nearby, the more so the "
        "more they stand out.",
        nafsm,
        halo=NAFSM_RADIUS,
    ),
    _for_impulses(
        "fmpgf",
        "Fuzzy peer group filter",
        "Pixels that too few neighbours resemble take the mean of their clean neighbours.",
        fmpgf,
        halo=None,  # its 3×3 blocks are counted from the picture's corner
    ),
    _for_impulses(
        "gsapa",
        "Sparse-gradient prior with an L1 fit",
        "Finds the picture that best combines few edges with few changed samples.",
        gsapa,
        halo=None,
    ),
    Method(
        "idcnn",
        "Deep impulse detector with a mean repair",
        "comparison",
        "impulses",
        _idcnn_steps,
        options=("model",),
        adjustable=False,
    ),
    _for_impulses(
        "median",
        "3×3 median",
        "Every sample becomes the middle value of its 3×3 window.",
        partial(ndimage.median_filter, size=3, mode="mirror", axes=(1, 2)),
        halo=1,
    ),
    _for_grain(
        "blur",
        "Gaussian blur",
        "Every sample becomes a weighted mean of its surroundings, edges included.",
        smoothing.blur,
        halo=lambda sigma: math.ceil(4 * smoothing.blur_width(sigma)),
    ),
    _for_grain(
        "wiener",
        "Local Wiener filter",
        "Samples move towards their local mean, most where the picture varies no more than noise.",
        smoothing.wiener,
        halo=smoothing.wiener_radius,
    ),
    _for_grain(
        "wavelet",
        "Wavelet shrinkage",
        "Wavelet coefficients shrink towards zero, by a threshold for each scale and direction.",
        smoothing.wavelet,
    ),
    _for_grain(
        "tv",
        "Total variation",
        "Finds the picture that best combines small gradients with closeness to the input.",
        smoothing.tv,
    ),
    Method(
        "bm3d",
        "Block matching and 3D filtering (non-commercial licence)",
        "comparison",
        "grain",
        _bm3d_steps,
        needs="bm3d",
    ),
)
