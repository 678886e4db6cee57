"""Compile the dashboards' kernels into numba's cache, so that no click waits for the compiler."""

import signal

from denoise_lib.files.samples import sample
from denoise_lib.noise.detectors import PhotonNoise
from denoise_lib.noise.models import GaussianNoise, ImpulseNoise, NoiseModel, add_noise
from denoise_lib.pipeline.catalogue import available_methods
from denoise_lib.pipeline.job import Job


def warm_kernels() -> None:
    """Run our methods and the papers' on a small noisy picture, in colour and in grey."""
    noise: list[NoiseModel] = [GaussianNoise(15, clip=True), ImpulseNoise("uniform", 0.1)]
    for name in ("chelsea", "camera"):
        job = Job(add_noise(sample(name, 64), noise, rng=0))
        for method in available_methods():
            if method.family != "comparison":
                job.plan(method.name).run(threads=1)
    Job(sample("camera", 32), noise=PhotonNoise(1)).plan().run(threads=1)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl+C is for the server: leave quietly
    warm_kernels()
