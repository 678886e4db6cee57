from .evolution.algorithm import Settings as Settings
from .evolution.algorithm import evolve as evolve
from .evolution.fitness import FITNESSES as FITNESSES
from .evolution.fitness import Lesson as Lesson
from .prior import PriorSettings as PriorSettings
from .prior import learn_prior as learn_prior
from .tuning import learn_tuning as learn_tuning
