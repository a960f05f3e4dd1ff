"""DSF's first phase: learning from rendered hands."""

from torch import Tensor

from handlab.errors import InputError
from handlab.methods.dsf import losses
from handlab.methods.dsf.phase import DSFPhase
from handlab.methods.terms import summed


class DSFPretrain(DSFPhase):
    """Pre-trains DSF on hands rendered online. Its data is `RenderedHandsDataModule`."""

    needs_pretraining = False

    def training_step(self, batch: Tensor, batch_index: int) -> Tensor:
        if not isinstance(batch, Tensor):
            raise InputError("DSFPretrain trains on rendered hands: set --data to RenderedHandsDataModule.")
        terms, estimates, _ = self.learn_from_renders(len(batch), self.step_rng(batch_index))
        regularisers = (losses.regularising_terms(estimate, self.supervised) for estimate in estimates)
        return self.total_loss(summed([terms, *regularisers]))
