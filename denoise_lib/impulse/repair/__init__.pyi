from .inference import Ideas as Ideas
from .model import Impulses as Impulses
from .passes import repair as repair
