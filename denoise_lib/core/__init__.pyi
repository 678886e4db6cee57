from .arrays import cast as cast
from .arrays import from_planes as from_planes
from .arrays import to_planes as to_planes
from .errors import Cancelled as Cancelled
from .errors import DenoiseError as DenoiseError
from .errors import FileError as FileError
from .errors import InputError as InputError
from .stack import Stack as Stack
