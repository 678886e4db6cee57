"""Table 1 and Fig. 7 of the ensemble paper, with other filters beside them."""

from importlib.util import find_spec

from denoise_lib.bench.entries import NOISY, Entry
from denoise_lib.bench.pictures import Pictures
from denoise_lib.bench.study import Part, Study
from denoise_lib.core.arrays import PEAK, Image
from denoise_lib.gaussian.ensemble import NOISE_LEVELS
from denoise_lib.noise.models import GaussianNoise
from denoise_lib.pipeline.api import denoise

LEVELS = (10, 15, 20, 30, 40, 50, 75, 100)
TABLE_1, OTHER_FILTERS, FIGURE_7 = "Table 1", "Table 1, other filters", "Fig. 7"
SET_12, BLIND = "Set12", "ensemble, blind σ_NL"


def plain_average(noisy: Image, sigma: float) -> Image:
    """The mean of the two members, which section 3 argues against. For 8-bit pictures."""
    nlm, foe = (denoise(noisy, m, sigma=sigma, data_range=PEAK, threads=1) for m in ("nlm", "foe"))
    return (nlm + foe) / 2


def study() -> Study:
    """Six pictures and then eighty, at eight noise levels; and Set12 for the blind σ_NL."""

    def told(*names: str) -> list[Entry]:
        return [Entry(name, told="sigma") for name in names]

    members = [Entry(NOISY), *told("nlm", "foe", "ensemble")]
    others = [
        Entry(plain_average, "average", told="sigma", note="The mean of nlm and foe."),
        *told("blur", "wiener", "wavelet", "tv", "gaussian"),
    ]
    published = Entry("ensemble", "ensemble, paper's σ_NL", {"sigma_nl": "paper"}, told="sigma")
    blind = Entry("ensemble", BLIND, {"sigma_nl": "blind"}, told="sigma")
    slow = told("bm3d") if find_spec("bm3d") else []
    six = Pictures("canonical6", grey=True)
    return Study(
        name="ensemble-paper",
        title="Gaussian noise: the Bayesian ensemble, measured again",
        description=(
            "Non-local means, Fields of Experts and their ensemble, beside simpler filters and our "
            "own method (gaussian). The noise is not clipped; the results are. The paper does not "
            "name its 80 pictures: ours are the first 80 of BSDS500's validation set, in grey."
        ),
        noise=[GaussianNoise(sigma) for sigma in LEVELS],
        metrics=["psnr", "ssim"],
        parts=[
            # With one seed, a mean of six pictures wanders by some 0.02 dB at σ = 100.
            Part(TABLE_1, six, methods=[*members, published], seeds=3),
            Part(OTHER_FILTERS, six, methods=members + others + slow),
            Part(FIGURE_7, Pictures("BSDS500/val", limit=80, grey=True), methods=members + others),
            Part(
                SET_12,
                Pictures("Set12", grey=True, size=256),
                [GaussianNoise(sigma) for sigma in NOISE_LEVELS],
                [*told("foe", "ensemble"), blind],
            ),
        ],
    )
