"""The noise of a colour camera, from its sensor through to the developed picture."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from denoise_lib.core.errors import InputError
from denoise_lib.noise.detectors import PhotonNoise, Rng, Values, require

GAMMA, TOE = 2.2, 0.003
"""The tone curve is a power, which the toe keeps from being infinitely steep at black."""

_BAYER = np.array([[0, 1], [1, 2]])
_TENT = np.array([0.5, 1, 0.5])


@dataclass(frozen=True)
class CameraNoise:
    """Shot and read noise on a Bayer sensor, after demosaicing, colour correction and gamma.

    The noise has zero mean in linear light, so the developed picture is a little too dark.

    Parameters
    ----------
    photons : float, optional
        How many a green pixel collects at white. Fewer give more noise.
    read : float, optional
        The standard deviation of the read noise, in photons.
    white : float, optional
        The image's value for white.
    balance : (float, float), optional
        The white-balance gains of red and blue.
    saturation : float, optional
        How much the colour matrix amplifies colour differences.
    sharing : float, optional
        How much of the fine detail of green the demosaicing gives to red and blue.

    Examples
    --------
    >>> import denoise_lib as dl
    >>> dl.add_noise(dl.sample("chelsea", 32), dl.CameraNoise(photons=100), clip=True).shape
    (32, 32, 3)
    """

    photons: float = 300.0
    read: float = 2.0
    white: float = 255.0
    balance: tuple[float, float] = (2.0, 1.7)
    saturation: float = 1.6
    sharing: float = 0.7

    def __post_init__(self) -> None:
        for name in ("photons", "white", "saturation"):
            require(name, getattr(self, name), 1e-9)
        require("balance", min(self.balance), 1e-9)
        require("read", self.read)
        require("sharing", self.sharing, 0, 1)

    def apply(self, values: Values, rng: Rng) -> Values:
        """Undo the development, draw the sensor's noise, and develop it with the picture."""
        if values.shape[-1] != 3:
            raise InputError("CameraNoise needs an RGB picture. For a grey one, use PhotonNoise.")
        black, full = TOE ** (1 / GAMMA), (1 + TOE) ** (1 / GAMMA)
        light = (black + (full - black) * (values / self.white).clip(0, 1)) ** GAMMA - TOE
        matrix = self.saturation * np.eye(3) + (1 - self.saturation) / 3
        matrix = matrix * (self.balance[0], 1, self.balance[1]) / self.photons
        colours = _BAYER[np.ix_(*(np.arange(length) % 2 for length in values.shape[-3:-1]))]
        sees = colours[..., None] == np.arange(3)
        raw = (np.nan_to_num(light) @ np.linalg.inv(matrix).T * sees).sum(-1, keepdims=True).clip(0)
        noise = PhotonNoise(1, read=self.read).apply(raw, rng) - raw
        light = light + self._demosaiced(noise, sees) @ matrix.T
        return ((light.clip(0, 1) + TOE) ** (1 / GAMMA) - black) * (self.white / (full - black))

    def _demosaiced(self, raw: Values, sees: np.ndarray) -> Values:
        def filled(known: Values, where: np.ndarray) -> Values:
            sums, weights = known * where, where.astype(np.float64)
            for axis in (-3, -2):
                sums, weights = (ndimage.convolve1d(x, _TENT, axis) for x in (sums, weights))
            return np.where(where, known, sums / np.maximum(weights, 1e-9))

        green = filled(raw, sees[..., 1:2])
        shared = self.sharing * green
        others = shared + filled(raw - shared, sees[..., ::2])
        return np.concatenate([others[..., :1], green, others[..., 1:]], axis=-1)
