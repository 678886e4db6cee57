"""SOAP (Vyas and others, 2024): Adam, run in the eigenbasis of each matrix's gradients.

The experts' energies are strongly correlated, which slows plain Adam down.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM, SQUARES_DECAY, COVARIANCE_DECAY = 0.95, 0.99, 0.98
COVARIANCE_EVERY, BASIS_EVERY = 2, 60


class Soap:
    """Optimises stacks of matrices; a vector counts as a stack of 1×1 matrices."""

    def __init__(self, parameters: Iterable[Tensor]) -> None:
        self.stacks = [_Stack(parameter) for parameter in parameters if parameter.numel()]
        self.steps = 0

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Move every parameter, and clear its gradient."""
        self.steps += 1
        unbias = (1 - SQUARES_DECAY**self.steps) ** 0.5 / (1 - MOMENTUM**self.steps)
        early = self.steps in (2, 4, 8, 16, 32)
        for stack in self.stacks:
            stack.step(rate * unbias, observe=self.steps % COVARIANCE_EVERY == 0)
            if early or self.steps % BASIS_EVERY == 0:
                stack.turn()


class _Stack:
    def __init__(self, parameter: Tensor) -> None:
        self.parameter = parameter
        self.shape = (len(parameter), 1, 1) if parameter.ndim == 1 else (1, *parameter.shape)[-3:]
        count, *sides = self.shape
        self.mean, self.squares = parameter.new_zeros(self.shape), parameter.new_zeros(self.shape)
        self.covariances = [parameter.new_zeros(count, side, side) for side in sides]
        self.bases = [torch.eye(side).to(parameter).repeat(count, 1, 1) for side in sides]

    def step(self, rate: float, observe: bool) -> None:
        if self.parameter.grad is None:
            return
        gradient, (left, right) = self.parameter.grad.reshape(self.shape), self.bases
        turned = left.mT @ gradient @ right
        self.mean.lerp_(turned, 1 - MOMENTUM)
        self.squares.lerp_(turned.square_(), 1 - SQUARES_DECAY)
        move = left @ (self.mean / self.squares.sqrt().add_(1e-12)) @ right.mT
        self.parameter.sub_(move.view_as(self.parameter), alpha=rate)
        self.parameter.grad = None
        if observe:
            self.covariances[0].baddbmm_(gradient, gradient.mT, beta=COVARIANCE_DECAY)
            self.covariances[1].baddbmm_(gradient.mT, gradient, beta=COVARIANCE_DECAY)

    def turn(self) -> None:
        """Take the current eigenvectors as the bases, and carry Adam's averages over."""
        bases = []
        for covariance in self.covariances:
            size = covariance.abs().amax(dim=(1, 2), keepdim=True) + 1e-30
            jitter = 1e-6 * torch.eye(covariance.shape[1]).to(covariance)
            bases.append(torch.linalg.eigh(covariance / size + jitter).eigenvectors)
        left, right = (old.mT @ new for old, new in zip(self.bases, bases, strict=True))
        self.mean = left.mT @ self.mean @ right
        self.squares = left.square().mT @ self.squares @ right.square()
        self.bases = bases
