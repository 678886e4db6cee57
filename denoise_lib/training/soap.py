"""SOAP (Vyas and others, 2024): Adam, run in the eigenbasis of each matrix's gradients.

The experts' energies are strongly correlated, which slows plain Adam down.
"""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor

MOMENTUM, SQUARES_DECAY, COVARIANCE_DECAY = 0.95, 0.99, 0.99
BASIS_EVERY = 80


class Soap:
    """Optimises stacks of matrices; a vector counts as a stack of 1×1 matrices.

    All its state is updated in place, so that ``move`` can be part of a CUDA graph.
    """

    def __init__(self, parameters: Iterable[Tensor]) -> None:
        self.stacks = [_Stack(parameter) for parameter in parameters if parameter.numel()]
        self.steps, self.rate = 0, self.stacks[0].mean.new_zeros(())

    def step(self, rate: float, move: Callable[[], None] | None = None) -> None:
        """Set the rate, and call ``move``: by default, this optimiser's own."""
        self.steps += 1
        self.rate.fill_(rate * (1 - SQUARES_DECAY**self.steps) ** 0.5 / (1 - MOMENTUM**self.steps))
        (move or self.move)()
        if self.steps in (2, 4, 8, 16, 32) or self.steps % BASIS_EVERY == 0:
            for stack in self.stacks:
                stack.turn()

    @torch.no_grad()
    def move(self) -> None:
        """Move every parameter, and clear its gradient."""
        for stack in self.stacks:
            stack.move(self.rate)


class _Stack:
    def __init__(self, parameter: Tensor) -> None:
        self.parameter = parameter
        self.shape = (len(parameter), 1, 1) if parameter.ndim == 1 else (1, *parameter.shape)[-3:]
        count, *sides = self.shape
        self.mean, self.squares = parameter.new_zeros(self.shape), parameter.new_zeros(self.shape)
        self.covariances = [parameter.new_zeros(count, side, side) for side in sides]
        self.bases = [torch.eye(side).to(parameter).repeat(count, 1, 1) for side in sides]

    def move(self, rate: Tensor) -> None:
        if self.parameter.grad is None:
            return
        gradient, (left, right) = self.parameter.grad.reshape(self.shape), self.bases
        turned = left.mT @ gradient @ right
        self.mean.lerp_(turned, 1 - MOMENTUM)
        self.squares.lerp_(turned.square_(), 1 - SQUARES_DECAY)
        move = left @ (self.mean / self.squares.sqrt().add_(1e-12)) @ right.mT
        self.parameter.addcmul_(move.view_as(self.parameter), rate, value=-1)
        self.parameter.grad = None
        self.covariances[0].baddbmm_(gradient, gradient.mT, beta=COVARIANCE_DECAY)
        self.covariances[1].baddbmm_(gradient.mT, gradient, beta=COVARIANCE_DECAY)

    def turn(self) -> None:
        """Take the current eigenvectors as the bases, and carry Adam's averages over."""
        turns = []
        for covariance, basis in zip(self.covariances, self.bases, strict=True):
            size = covariance.abs().amax(dim=(1, 2), keepdim=True) + 1e-30
            jittered = (covariance / size).cpu() + 1e-6 * torch.eye(covariance.shape[1])
            new = torch.linalg.eigh(jittered).eigenvectors.to(basis)  # a GPU is slower at this
            turns.append(basis.mT @ new)
            basis.copy_(new)
        left, right = turns
        self.mean.copy_(left.mT @ self.mean @ right)
        self.squares.copy_(left.square().mT @ self.squares @ right.square())
