"""The examples that training draws its crops from, kept on its device and renewed as it goes."""

from collections.abc import Callable, Iterator
from itertools import count

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset

from denoise_lib.noise.detectors import Rng
from denoise_lib.training.experts.examples import Example

Batch = dict[str, Tensor]
"""The fields of an ``Example``, each with the batch as its last axis."""

Draw = Callable[[Rng], list[Example]]

SMALL_FIELDS = ("told", "pieces", "units")
"""The fields that are not pictures."""

DELIVERY = 16
"""Examples are drawn at least so many at a time."""


class Pool:
    """The newest examples, as many as fit in ``size`` bytes."""

    def __init__(self, size: float, device: str) -> None:
        self.size, self.device, self.added = size, device, 0
        self.fields: dict[str, Tensor] = {}

    def __len__(self) -> int:
        return min(self.added, len(self.fields["noisy"])) if self.fields else 0

    def add(self, delivery: dict[str, Tensor]) -> None:
        """Put these examples in the places of the oldest."""
        if not self.fields:
            room = max(int(self.size / sum(each[0].nbytes for each in delivery.values())), 64)
            for name, each in delivery.items():
                self.fields[name] = torch.empty(room, *each.shape[1:], device=self.device)
        places = torch.arange(len(delivery["noisy"]), device=self.device) + self.added
        for name, field in self.fields.items():
            field[places % len(field)] = delivery[name].to(self.device)
        self.added += len(places)

    def crops(self, number: int, side: int, rng: Rng) -> Batch:
        """Random crops, all from one place in their pictures."""
        chosen = torch.randint(len(self), (number,), device=self.device)
        whole = self.fields["noisy"].shape[-1]
        top, left = 4 * rng.integers((whole - side) // 4 + 1, size=2)
        batch = {}
        for name, field in self.fields.items():
            if name not in SMALL_FIELDS:
                y, x, n = (length * field.shape[-1] // whole for length in (top, left, side))
                field = field[..., y : y + n, x : x + n]
            batch[name] = field[chosen].movedim(0, -1)
        return batch


class Supply(IterableDataset[dict[str, Tensor]]):
    """Endless deliveries of new examples. Each worker process has a seed of its own."""

    def __init__(self, draw: Draw, seed: int) -> None:
        self.draw, self.seed = draw, seed

    def __iter__(self) -> Iterator[dict[str, Tensor]]:
        worker = torch.utils.data.get_worker_info()
        rng = np.random.default_rng([self.seed, worker.id if worker else 0])
        for _ in count():
            drawn: list[Example] = []
            while len(drawn) < DELIVERY:
                drawn += self.draw(rng)
            yield stacked(drawn)

    def deliveries(self, workers: int) -> Iterator[dict[str, Tensor]]:
        """From so many other processes; or, with none, from this one."""
        return iter(DataLoader(self, batch_size=None, num_workers=workers, in_order=False))


def stacked(examples: list[Example], axis: int = 0) -> dict[str, Tensor]:
    """The examples side by side."""
    return {
        name: torch.from_numpy(np.stack([each[name] for each in examples], axis))
        for name in examples[0]
    }
