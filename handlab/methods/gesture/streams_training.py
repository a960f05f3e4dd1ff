"""Our gesture network's one phase."""

import torch.nn.functional as F
from torch import Tensor

from handlab.batches import SequenceBatch
from handlab.methods.gesture.phase import GesturePhase
from handlab.methods.gesture.streams import Streams, StreamsArchitecture
from handlab.methods.gesture.variation import Variation
from handlab.methods.optimisation import Optimisation
from handlab.metrics.gestures import labels_among


class StreamsTraining(GesturePhase):
    """Each stream learns alone, so that their mistakes differ.

    Args:
        network: Sizes of a new network.
        weights: Start from this weights file, checkpoint or run folder. It fixes sizes and classes.
        variation: How the sequences vary.
        smoothing: Share of each label that is spread over all classes.
        optimisation: Learning rate and schedule.
    """

    def __init__(
        self,
        network: StreamsArchitecture | None = None,
        weights: str | None = None,
        variation: Variation = Variation(),
        smoothing: float = 0.1,
        optimisation: Optimisation = Optimisation(5e-3, 0.1, "muon", "cosine", warm_up=0.03),
    ) -> None:
        super().__init__(Streams, network, weights, optimisation)
        self.variation, self.smoothing = variation, smoothing

    def training_step(self, batch: SequenceBatch, batch_index: int) -> Tensor:
        sizes = self.network.architecture
        logits = self.network(*self.variation(batch, sizes.frames, self.step_rng(batch_index)))
        labels = labels_among(sizes.classes, batch.label)[:, None].expand(-1, logits.shape[1])
        return self.total_loss({"gesture": F.cross_entropy(logits.mT, labels, label_smoothing=self.smoothing)})
