"""The validation and test scores of one set of joints predicted from depth."""

import torch
from torch import Tensor, nn

from handlab.metrics.joints import CAJE, SuccessRate

THRESHOLDS_MM = (20, 40, 80)


class JointScores(nn.Module):
    """AJE and success rates on the first view, as benchmarks report them, and CAJE where there are more."""

    def __init__(self) -> None:
        super().__init__()
        self.errors, self.success = CAJE(), SuccessRate(THRESHOLDS_MM)

    def update(self, predicted_xyz_mm: Tensor, true_xyz_mm: Tensor, view: Tensor, sample: Tensor) -> None:
        self.errors.update(predicted_xyz_mm, true_xyz_mm, view, sample)
        first = view == 0
        self.success.update(predicted_xyz_mm[first], true_xyz_mm[first], sample[first])

    def finish(self) -> dict[str, Tensor]:
        """The scores by name, after which the counts start again. Empty if there were no labels."""
        if not self.errors.update_called:
            return {}
        with self.errors.sync_context():
            by_view = self.errors.by_view()
        scores = {"aje_mm": by_view[0]}
        if len(by_view) > 1:
            scores["caje_mm"] = torch.stack(list(by_view.values())).mean()
            scores |= {f"aje_mm_view{view + 1}": error for view, error in by_view.items() if view}
        scores |= {f"success_{mm}mm": rate for mm, rate in zip(THRESHOLDS_MM, self.success.compute(), strict=True)}
        self.errors.reset()
        self.success.reset()
        return scores
