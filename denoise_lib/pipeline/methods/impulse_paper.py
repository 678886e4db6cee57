"""The impulse paper's filter."""

from denoise_lib.core.arrays import Planes
from denoise_lib.files.trees import as_tree
from denoise_lib.impulse.likelihoods import Likelihoods
from denoise_lib.impulse.repair.passes import ALIGNMENT, HALO
from denoise_lib.pipeline.method import Method, Request
from denoise_lib.pipeline.step import Step, on_planes


def gp_steps(request: Request) -> list[Step]:
    """Let a tree flag the impulses, and correct what it flags."""
    tree = as_tree(request.options.get("model"))
    title, opening = "Detect and correct impulses", f"An evolved formula of {len(tree)} nodes"
    if tree.primitives == "paper":
        explanation = (
            f"{opening} judges each value by its 3×3 window. "
            "What it flags takes the window's vector median."
        )
        return [Step(title, explanation, on_planes(tree.filter), halo=1)]

    impulses = request.channel.impulses

    def run(planes: Planes) -> Planes:
        evidence = Likelihoods(planes, impulses)
        return evidence.repair(tree.flags(evidence.terminals))

    explanation = (
        f"{opening} judges each value by how likely it is. "
        "What it flags takes the value that its neighbours and the other channels predict."
    )
    return [Step(title, explanation, on_planes(run), HALO, ALIGNMENT)] if impulses.density else []


METHODS = (
    Method(
        "gp",
        "Genetic programming's evolved detector, with vector-median correction",
        "paper",
        "impulses",
        gp_steps,
        options=("model",),
        adjustable=False,
    ),
)
