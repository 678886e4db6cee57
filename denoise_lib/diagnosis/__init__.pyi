from .value import Noise as Noise
from .value import read_noise as read_noise
