from .detection import DETECTION_METRICS as DETECTION_METRICS
from .detection import detection_scores as detection_scores
from .fsim import gradient_magnitude as gradient_magnitude
from .fsim import phase_congruency as phase_congruency
from .quality import METRICS as METRICS
from .quality import score as score
from .ssim import ssim_map as ssim_map
