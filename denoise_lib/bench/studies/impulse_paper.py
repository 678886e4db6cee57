"""Tables 3 to 5 of the impulse paper, on public pictures, with our own method beside them."""

from denoise_lib.baselines.idcnn import idcnn_ceiling
from denoise_lib.bench.entries import NOISY, Entry
from denoise_lib.bench.measures import KNOWN_METRICS
from denoise_lib.bench.pictures import Pictures
from denoise_lib.bench.study import Study
from denoise_lib.core.arrays import Image, Mask, from_planes
from denoise_lib.core.ranges import Scale
from denoise_lib.files.models.networks import read_network
from denoise_lib.files.trees import shipped_tree
from denoise_lib.impulse.terminals import Windows
from denoise_lib.noise.models import PAPER_KINDS, ImpulseNoise

DENSITIES = (0.05, 0.10, 0.15, 0.20)
TWELVE_CELLS = [ImpulseNoise(kind, density) for kind in PAPER_KINDS for density in DENSITIES]


def tree_flags(noisy: Image) -> Mask:
    """What the shipped tree flags, whether or not the correction moves it."""
    windows = Windows(Scale.of(noisy).to_levels(noisy))
    return from_planes(shipped_tree().flags(windows.terminals))


def true_mask_repair(noisy: Image, mask: Mask) -> Image:
    """IDCNN's ceiling."""
    return idcnn_ceiling(noisy, mask)


def study() -> Study:
    """Thirty pictures, twelve cells, ten rows."""
    training = read_network().provenance
    return Study(
        name="impulse-paper",
        title="Impulse noise: the paper's comparison, measured again",
        description=(
            "The paper's evolved filter (gp), its six rivals and our own method (impulse), under "
            "three noise models at four densities. The pictures are not the paper's own."
        ),
        images=["Kodak24", Pictures("McMaster-odd", names=("1", "3", "5", "7", "9", "11"))],
        noise=TWELVE_CELLS,
        methods=[
            NOISY,
            Entry("gp", detector=tree_flags),
            *("vmf", "dbain", "nafsm", "fmpgf", "gsapa"),
            Entry("idcnn", note=f"Our own implementation, trained for {training.budget}."),
            Entry(
                true_mask_repair,
                "idcnn ceiling",
                told="mask",
                note="IDCNN's repair on the true mask: what a network that never erred would give.",
            ),
            "impulse",
        ],
        metrics=KNOWN_METRICS,
    )
