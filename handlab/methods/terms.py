"""A loss as named, weighted terms."""

from collections.abc import Callable, Iterable

import torch
import torch.nn.functional as F
from torch import Tensor

from handlab.distributed import is_distributed, summed_over_devices

Terms = dict[str, Tensor]
_HUBER_DELTA = 0.01


def huber(predicted: Tensor, target: Tensor, reduction: str = "mean") -> Tensor:
    """The smooth L1 loss of AWR and DSF, for values in crop units."""
    return F.huber_loss(predicted, target, reduction, _HUBER_DELTA)


def weighted(**terms: tuple[float, Callable[[], Tensor]]) -> Terms:
    """Each term times its weight. A term whose weight is 0 is never computed."""
    return {name: weight * compute() for name, (weight, compute) in terms.items() if weight}


def summed(groups: Iterable[Terms]) -> Terms:
    """Add up the terms that share a name, such as those of two stages."""
    totals: Terms = {}
    for terms in groups:
        for name, value in terms.items():
            totals[name] = totals[name] + value if name in totals else value
    return totals


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """0 where the mask is empty. Where devices share the batch, each gives its part of the whole batch's mean."""
    total, count = (values * mask).sum(), mask.expand_as(values).sum()
    if not is_distributed():
        return total / count.clamp_min(1)
    count, rows = summed_over_devices(torch.stack([count, torch.full_like(count, len(values))]))
    return total / len(values) * rows / count.clamp_min(1)


def filled(labels: Tensor, predicted: Tensor) -> Tensor:
    """The labels with the prediction in their gaps, so that a joint with no label gives no loss and no gradient."""
    return labels.where(~labels.isnan(), predicted.detach())
