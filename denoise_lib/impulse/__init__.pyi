from . import repair as repair
from . import survey as survey
from . import vector_median as vector_median
from .repair.inference import Ideas as Ideas
from .repair.model import Impulses as Impulses
from .terminals import TERMINALS as TERMINALS
from .terminals import Windows as Windows
from .tree import Tree as Tree
