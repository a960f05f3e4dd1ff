"""The base of every metric: one row of values per frame, counted once."""

from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from handlab.errors import DivergedError

_UNNUMBERED = -1


class PerFrameMetric(Metric):
    """Keeps rows, not sums, because a distributed sampler pads the data with repeats that must be dropped."""

    is_differentiable = False
    full_state_update = False
    has_gaps = False  # whether NaN stands for a missing label
    rows: list[Tensor]
    samples: list[Tensor]

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.add_state("rows", [], dist_reduce_fx="cat")
        self.add_state("samples", [], dist_reduce_fx="cat")

    def record(self, rows: Tensor, sample: Tensor | None) -> None:
        self.rows.append(rows.detach())
        self.samples.append(rows.new_full((len(rows),), _UNNUMBERED, dtype=torch.int64) if sample is None else sample)

    def finish(self) -> Any:
        """What `compute` gives, after which the count starts again."""
        scores = self.compute()
        self.reset()
        return scores

    def frames(self) -> Tensor:
        """The float64 rows on the CPU, in the order of their sample numbers and with none twice."""
        if not len(self.rows):
            raise ValueError(f"{type(self).__name__} has seen no frames")
        samples, order = dim_zero_cat(self.samples).sort(stable=True)
        first = (samples != samples.roll(1)) | (samples == _UNNUMBERED)
        first[:1] = True
        rows = dim_zero_cat(self.rows)[order[first]].cpu().double()
        if (rows.isinf() if self.has_gaps else ~rows.isfinite()).any():
            raise DivergedError(f"{type(self).__name__} cannot be computed: some values are not finite.")
        return rows


class FrameMeans(PerFrameMetric):
    """The means of several named values per frame."""

    def __init__(self, *names: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.names = names

    def update(self, *values: Tensor, sample: Tensor | None = None) -> None:
        self.record(torch.stack(values, dim=1), sample)

    def compute(self) -> dict[str, Tensor]:
        return dict(zip(self.names, self.frames().mean(0), strict=True))

    def finish(self) -> dict[str, Tensor]:
        """The means, after which the count starts again. Empty if there were no frames."""
        return super().finish() if self.update_called else {}


class FrameRatios(FrameMeans):
    """The means of several named values, each among the cases that it applies to, of which a frame may have none."""

    def update(self, *cases: tuple[Tensor, Tensor], sample: Tensor | None = None) -> None:  # type: ignore[override]
        """For each name, (B, N) values and which of them count."""
        sums = [torch.stack([(values * among).sum(1), among.sum(1)], dim=1).float() for values, among in cases]
        self.record(torch.stack(sums, dim=1), sample)

    def compute(self) -> dict[str, Tensor]:
        sums = zip(self.names, self.frames().sum(0), strict=True)
        return {name: total / count for name, (total, count) in sums if count}


class FrameRows(PerFrameMetric):
    """The values themselves, gathered from every process."""

    has_gaps = True

    def update(self, values: Tensor, sample: Tensor | None = None) -> None:
        self.record(values, sample)

    def compute(self) -> Tensor:
        return self.frames()
