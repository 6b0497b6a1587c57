"""Muon for the wide convolutions and AdamW for the rest.

Muon (Jordan et al. 2024) steps along the orthogonalised momentum, so that weak directions learn as
fast as strong ones. torch's own takes only matrices.
"""

import torch
from torch import Tensor, nn

MOMENTUM = 0.9
WEIGHT_DECAY = 0.05


class Optimiser:
    def __init__(self, network: nn.Module, device: torch.device) -> None:
        self.rate = torch.zeros((), device=device)
        """The learning rate. It is set in place, since a GPU replays a recorded step."""
        self._momenta = {p: torch.zeros_like(p) for p in network.parameters() if _is_wide(p)}
        others = [p for p in network.parameters() if not _is_wide(p)]
        self._adam = torch.optim.AdamW(
            others, self.rate, weight_decay=0, fused=True, capturable=device.type == "cuda"
        )

    @torch.no_grad()
    def step(self) -> None:
        self._adam.step()
        decay = 1 - self.rate * WEIGHT_DECAY
        for weight, momentum in self._momenta.items():
            assert weight.grad is not None
            momentum.lerp_(weight.grad, 1 - MOMENTUM)
            # Channels last is how the weights lie in memory.
            ahead = weight.grad.lerp(momentum, MOMENTUM).permute(0, 2, 3, 1)
            direction = _orthogonalised(ahead.flatten(1))
            # This gives steps of about AdamW's size, so that the two can share a rate.
            size = 0.2 * direction.shape[1] ** 0.5
            weight.mul_(decay).permute(0, 2, 3, 1).addcmul_(
                direction.view(ahead.shape), self.rate, value=-size
            )


def _is_wide(parameter: Tensor) -> bool:
    return parameter.ndim == 4 and min(parameter.shape[:2]) >= 16


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Newton-Schulz iterations that take every singular value to about 1."""
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
    return matrix
