"""A training penalty on sink-like collapse, as Caglar, Mediano and Lin (2026) propose."""

import math

from errshape.errors import InputError, needs_extra

with needs_extra("networks"):
    import torch


class SinkPenalty(torch.nn.Module):
    """The square of `sink_strength`, from soft confusions accumulated over batches.

    With C the mean softmax row of each true class, ``e_j = sum_i C_ij - 1`` is how far response
    j is overused. The penalty is ``max(0, mean_j [e_j**2 - sum_i V_ij])``, where V is the
    sampling variance of C, so a small batch's chance imbalance is not penalised. It is the
    square because the root's gradient is unbounded where no sink is left.

    Gradients flow through the present batch alone. A class that has not been seen counts as
    always answered rightly. In evaluation mode the batch is not remembered.

    Parameters
    ----------
    classes
        The number of classes.
    memory
        The weight that earlier batches keep at each step: 0 for the batch alone, 1 for all
        since `reset`. The present batch's share, and so the gradient, is about ``1 - memory``.
    temperature
        Divides the logits. Towards 0 the confusions become those of the decisions.

    Examples
    --------
    >>> always_first = torch.tensor([[30.0, 0.0]] * 4)
    >>> SinkPenalty(2)(always_first, torch.tensor([0, 0, 1, 1]))
    tensor(1.)
    """

    sums: torch.Tensor
    squares: torch.Tensor
    weights: torch.Tensor
    squared_weights: torch.Tensor

    def __init__(self, classes: int, *, memory: float = 0.9, temperature: float = 1.0) -> None:
        super().__init__()
        if not (classes >= 2 and 0 <= memory <= 1 and 0 < temperature < math.inf):
            raise InputError(
                "The penalty needs at least 2 classes, a memory from 0 to 1 and a positive "
                f"temperature; not {classes}, {memory} and {temperature}."
            )
        self.classes, self.memory, self.temperature = classes, memory, temperature
        self.register_buffer("sums", torch.zeros(classes, classes))
        self.register_buffer("squares", torch.zeros(classes, classes))
        self.register_buffer("weights", torch.zeros(classes, 1))
        self.register_buffer("squared_weights", torch.zeros(classes, 1))

    def reset(self) -> None:
        """Forget the earlier batches."""
        for name, totals in self.named_buffers():
            setattr(self, name, torch.zeros_like(totals))

    def forward(self, logits: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
        """The penalty after this batch, from logits (batch, classes) and class numbers (batch)."""
        self._check(logits, truth)
        precise = logits.to(torch.promote_types(logits.dtype, torch.float32))
        answers = torch.softmax(precise / self.temperature, dim=1)
        ones = torch.ones_like(answers[:, :1])

        def added(earlier: torch.Tensor, decay: float, batch: torch.Tensor) -> torch.Tensor:
            return (decay * earlier.to(batch)).index_add(0, truth.long(), batch)

        totals = {
            "sums": added(self.sums, self.memory, answers),
            "squares": added(self.squares, self.memory, answers**2),
            "weights": added(self.weights, self.memory, ones),
            "squared_weights": added(self.squared_weights, self.memory**2, ones),
        }
        # A batch that overflowed under mixed precision must not spoil all later ones.
        if self.training and torch.isfinite(answers).all():
            for name, total in totals.items():
                setattr(self, name, total.detach())
        return _squared_sink_strength(**totals)

    def _check(self, logits: torch.Tensor, truth: torch.Tensor) -> None:
        if truth.ndim != 1 or logits.shape != (len(truth), self.classes):
            raise InputError(
                f"The penalty takes logits of shape (batch, {self.classes}) and a class number "
                f"for each row, not the shapes {tuple(logits.shape)} and {tuple(truth.shape)}."
            )
        if truth.is_floating_point() or ((truth < 0) | (truth >= self.classes)).any():
            raise InputError(f"True classes must be whole numbers from 0 to {self.classes - 1}.")


def _squared_sink_strength(
    sums: torch.Tensor, squares: torch.Tensor, weights: torch.Tensor, squared_weights: torch.Tensor
) -> torch.Tensor:
    # A class last seen long ago is forgotten before its weights underflow.
    seen = weights > 1e-12
    weights = torch.where(seen, weights, 1)
    confusions = sums * seen / weights
    errors = confusions - torch.diag(seen.flatten().to(sums.dtype))
    # With equal weights this is 1 / n, and for decisions the variance is C (1 - C) / (n - 1).
    share = squared_weights / weights**2
    spread = squares * seen / weights - confusions**2
    # A single trial gives no variance, so its error counts as noise.
    variances = torch.where(share < 0.999, spread * share / (1 - share).clamp(min=0.001), errors**2)
    return (errors.sum(dim=0) ** 2 - variances.sum(dim=0)).mean().clamp(min=0)
