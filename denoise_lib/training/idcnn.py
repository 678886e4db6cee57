"""Train IDCNN's detector within a budget of processor time. Importing this needs torch.

The network, the loss, the patches and the noise are those of Radlak, Malinski and Smolka
(Sensors 20, 2020). The small batches, the starting weights and the schedule are ours: they suit
an hour on one core.
"""

import hashlib
import math
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from denoise_lib.baselines.idcnn import network_input
from denoise_lib.core.arrays import Image
from denoise_lib.core.errors import FileError, InputError, UnavailableError
from denoise_lib.core.progress import Progress, silent
from denoise_lib.files.documents import Document
from denoise_lib.files.models.base import Provenance, read_arrays, write_arrays
from denoise_lib.files.models.networks import Network
from denoise_lib.training.idcnn_patches import DENSITY, PATCH_SIDE, draw_batch

try:
    import torch
    from torch import nn
except ImportError as error:
    raise UnavailableError(
        f"Training IDCNN needs torch ({error}). Install it: pip install 'denoise-lab[train]'."
    ) from error

DEPTH = 17
WIDTH = 64
BATCH = 8
LEARNING_RATE = 1e-3
WARM_UP_STEPS = 100
CHECKPOINT_SECONDS = 60


class TrainingState(Document):
    """How far a run has come: the header of its checkpoint."""

    format: Literal["idcnn-checkpoint"]
    version: Literal[1]
    run: str
    """A digest of the pictures and the seed."""
    steps: int
    seconds: float
    loss: float
    """A running mean."""


class Trainer:
    """The network and its optimiser, partway through a run on 8-bit RGB ``pictures``."""

    def __init__(self, pictures: Sequence[Image], seed: int) -> None:
        self.pictures, self.seed = pictures, seed
        digest = hashlib.sha256(str(seed).encode())
        for picture in pictures:
            digest.update(picture.tobytes())
        self.run = digest.hexdigest()
        self.steps, self.seconds, self.loss = 0, 0.0, DENSITY * (1 - DENSITY)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.model = _untrained().to(memory_format=torch.channels_last)  # type: ignore
        self.optimiser = torch.optim.Adam(self.model.parameters(), fused=True)
        # Where the processor has bfloat16 it is about three times as fast; elsewhere it crawls.
        self.bfloat16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))

    def step(self, share: float) -> None:
        """Learn from one batch, with ``share`` of the budget gone."""
        started = time.process_time()
        noisy, mask = draw_batch(
            self.pictures, BATCH, np.random.default_rng([self.seed, self.steps])
        )
        inputs = torch.from_numpy(network_input(noisy.astype(np.float32))).permute(0, 3, 1, 2)
        with torch.autocast("cpu", enabled=self.bfloat16):
            logits = self.model(inputs)[:, 0]
        loss = (logits.float().sigmoid() - torch.from_numpy(mask).float()).square().mean()
        self.optimiser.zero_grad()
        loss.backward()
        self.steps += 1
        rate = LEARNING_RATE * min(self.steps / WARM_UP_STEPS, 1) * (1 - share)
        self.optimiser.param_groups[0]["lr"] = rate
        self.optimiser.step()
        self.loss += 0.02 * (loss.item() - self.loss)
        self.seconds += time.process_time() - started

    def network(self, data: str) -> Network:
        """The detector as it stands. ``data`` names the pictures, for the record."""
        layers = []
        for convolution, following in zip(self.model, [*self.model[1:], None], strict=True):
            if isinstance(convolution, nn.Conv2d):
                weight, bias = convolution.weight, convolution.bias
                if isinstance(norm := following, nn.BatchNorm2d):
                    gain = norm.weight / (norm.get_buffer("running_var") + norm.eps).sqrt()
                    weight = weight * gain[:, None, None, None]  # type: ignore
                    bias = norm.bias - gain * norm.get_buffer("running_mean")  # type: ignore
                assert bias is not None
                layers.append((weight.detach().numpy().copy(), bias.detach().numpy().copy()))
        budget = (
            f"{self.seconds / 60:.1f} minutes of processor time: {self.steps} batches of "
            f"{BATCH} patches, {PATCH_SIDE} pixels a side"
        )
        return Network(tuple(layers), Provenance(data=data, seed=self.seed, budget=budget))

    def save(self, path: Path) -> None:
        """Write a checkpoint."""
        tensors = dict(self.model.state_dict())
        for index, moments in self.optimiser.state_dict()["state"].items():
            tensors |= {f"adam.{index}.{name}": value for name, value in moments.items()}
        state = TrainingState(
            format="idcnn-checkpoint",
            version=1,
            run=self.run,
            steps=self.steps,
            seconds=self.seconds,
            loss=self.loss,
        )
        write_arrays(path, state, {name: each.float().numpy() for name, each in tensors.items()})

    def resume(self, path: Path) -> None:
        """Carry on from a checkpoint of the same run."""
        state, arrays = read_arrays(path, TrainingState, "an IDCNN checkpoint")
        if state.run != self.run:
            raise FileError(
                f"{path} is the checkpoint of a run with other pictures or another seed. "
                "Delete it, or choose another output."
            )
        self.step(0.0)  # makes Adam allocate its moments, laid out like the weights
        self.model.load_state_dict({n: torch.tensor(arrays[n]) for n in self.model.state_dict()})
        for index, moments in self.optimiser.state_dict()["state"].items():
            for name, value in moments.items():
                value.copy_(torch.tensor(arrays[f"adam.{index}.{name}"]))
        self.steps, self.seconds, self.loss = state.steps, state.seconds, state.loss


def train_idcnn(
    pictures: Sequence[Image],
    data: str,
    *,
    minutes: float = 55.0,
    wall_minutes: float = math.inf,
    seed: int = 0,
    checkpoint: Path | None = None,
    progress: Progress = silent,
) -> Network:
    """Train on ``pictures`` (see ``training_picture``), which ``data`` names for the record.

    The run ends after ``minutes`` of processor time, summed over torch's threads, or after
    ``wall_minutes`` on the clock; the learning rate falls to zero by whichever is nearer. The
    ``checkpoint`` is written every minute, and resumed if it is there.
    """
    if not (0 < minutes < math.inf and wall_minutes > 0):
        raise InputError("The time to train for must be a positive number of minutes.")
    if not pictures:
        raise InputError("IDCNN needs at least one colour picture to train on.")
    trainer = Trainer(pictures, seed)
    if checkpoint and checkpoint.exists():
        trainer.resume(checkpoint)
    began, saved = time.monotonic(), -math.inf  # an unwritable checkpoint shows at once
    share = resumed = trainer.seconds / (60 * minutes)
    while share < 1:
        trainer.step(share)
        now = time.monotonic()
        by_clock = resumed + (1 - resumed) * (now - began) / (60 * wall_minutes)
        share = max(trainer.seconds / (60 * minutes), by_clock)
        if checkpoint and (now - saved > CHECKPOINT_SECONDS or share >= 1):
            trainer.save(checkpoint)
            saved = now
        progress(min(share, 1.0))
    return trainer.network(data)


def _untrained() -> nn.Sequential:
    """The network. Its middle starts near the identity, so it learns as fast as a shallow one."""
    layers: list[nn.Module] = [nn.Conv2d(3, WIDTH, 3, padding=1), nn.ReLU(inplace=True)]
    for _ in range(DEPTH - 2):
        convolution = nn.Conv2d(WIDTH, WIDTH, 3, padding=1, bias=False)
        with torch.no_grad():
            convolution.weight += 1.5 * nn.init.dirac_(torch.empty_like(convolution.weight))
        layers += [convolution, nn.BatchNorm2d(WIDTH, momentum=0.02), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers, nn.Conv2d(WIDTH, 1, 3, padding=1))
