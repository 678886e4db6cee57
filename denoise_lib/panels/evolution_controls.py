"""The controls that set up an evolution."""

import ipywidgets as widgets

from denoise_lib.impulse.primitives import PRIMITIVES
from denoise_lib.noise.models import IMPULSE_KINDS, PAPER_KINDS, ImpulseNoise
from denoise_lib.training.evolution.algorithm import SURVIVORS, Settings
from denoise_lib.training.evolution.fitness import FITNESSES
from denoise_lib.training.evolution.recipe import USUAL_SETTINGS
from denoise_lib.views.evolution import FITNESS_LABELS

LABEL_WIDTH = "86px"
SIZE_PENALTIES = (0.0, 0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1)


class EvolutionControls:
    """A widget for the noise, the primitives, and each field of ``Settings`` under its name."""

    def __init__(self) -> None:
        kinds = [("the paper's three", PAPER_KINDS), *((k, (k,)) for k in IMPULSE_KINDS)]
        self.kinds = widgets.Dropdown(options=kinds, description="Noise")
        self.density = widgets.FloatSlider(min=0.01, max=0.4, step=0.01, description="Density")
        self.density.value = 0.1
        self.primitives = widgets.Dropdown(options=list(PRIMITIVES), description="Terminals")
        self.fields = {
            "fitness": widgets.Dropdown(description="Fitness"),
            "seed": widgets.BoundedIntText(max=2**31, description="Seed"),
            "population": widgets.IntSlider(min=10, max=500, step=10, description="Population"),
            "generations": widgets.IntSlider(min=10, max=500, step=10, description="Generations"),
            "crossover_rate": widgets.FloatSlider(
                min=0.1, max=1, step=0.05, description="Crossover"
            ),
            "mutation_rate": widgets.FloatSlider(max=1, step=0.05, description="Mutation"),
            "tournament": widgets.IntSlider(min=2, max=10, description="Tournament"),
            "survivors": widgets.Dropdown(options=SURVIVORS, description="Survivors"),
            "size_penalty": widgets.SelectionSlider(
                options=SIZE_PENALTIES, description="Node cost"
            ),
            "max_nodes": widgets.IntSlider(min=3, max=199, step=2, description="Max nodes"),
        }
        self._suit_primitives(everything=True)
        self.primitives.observe(lambda _: self._suit_primitives(), "value")
        self.all = (self.kinds, self.density, self.primitives, *self.fields.values())
        for control in self.all:
            control.style.description_width = LABEL_WIDTH

    def _suit_primitives(self, everything: bool = False) -> None:
        """Offer the fitnesses that these primitives allow, and the settings that suit them."""
        usual = USUAL_SETTINGS[self.primitives.value]
        names = dict.fromkeys((usual.fitness, *FITNESSES))
        self.fields["fitness"].options = [(FITNESS_LABELS[name], name) for name in names]
        for name in self.fields if everything else ("fitness", "population", "mutation_rate"):
            self.fields[name].value = getattr(usual, name)

    @property
    def noise(self) -> list[ImpulseNoise]:
        """The noise models, in the order in which they strike."""
        return [ImpulseNoise(kind, round(self.density.value, 2)) for kind in self.kinds.value]

    @property
    def settings(self) -> Settings:
        """What the fields say."""
        values = {name: control.value for name, control in self.fields.items()}
        for name in ("crossover_rate", "mutation_rate"):  # a slider's steps add up to 0.8500001
            values[name] = round(values[name], 2)
        return Settings(**values)
