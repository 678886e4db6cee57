from .paths import Task as Task
from .runner import Batch as Batch
from .runner import Cleaned as Cleaned
from .runner import Failed as Failed
from .runner import Outcome as Outcome
from .runner import Recipe as Recipe
