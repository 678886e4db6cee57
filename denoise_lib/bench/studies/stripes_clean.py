"""Pictures without stripes, in which none should be named."""

from denoise_lib.bench.graphics import graphics
from denoise_lib.bench.measures import Outcome
from denoise_lib.bench.pictures import Pictures
from denoise_lib.bench.studies.grain_clean import rms_change
from denoise_lib.bench.study import Part, Study
from denoise_lib.pipeline.job import Job


def named_percent(outcome: Outcome) -> float:
    """100 if the diagnosis names stripes, or hot or dead lines."""
    channels = Job(outcome.noisy).channels
    return 100.0 * any(f.kind == "stripes" for channel in channels for f in channel.findings)


def study() -> Study:
    """``auto`` removes no stripes from a single picture. This shows what asking for it costs."""
    sets = ["Kodak24", "McMaster-odd", "Set12", "CBSD68", "samples"]
    return Study(
        noise=[None],
        methods=["stripes"],
        metrics=[named_percent, rms_change],
        name="stripes-clean",
        title="Stripes: clean pictures",
        description="No stripes are added. The method is asked to remove them all the same.",
        parts=[
            Part("Photographs", sets),
            Part("Microscopy", "FMD/truth"),
            Part("Graphics", Pictures(graphics, label="graphics")),
        ],
    )
