"""From sequences of skeletons to the names of their gestures."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from handlab.atomic import replacing
from handlab.gestures import NAMES
from handlab.inference.tables import GESTURES_NAME, as_text, gestures_table
from handlab.methods.gesture.network import GestureNetwork


@torch.inference_mode()
def recognise(network: GestureNetwork, sequences: Sequence[np.ndarray]) -> Tensor:
    """(B, classes) probabilities for (T, 22, 3) sequences in millimetres, sheared if the network's were."""
    padded = pad_sequence(list(map(torch.from_numpy, sequences)), batch_first=True)
    return network.probabilities(padded, torch.tensor(list(map(len, sequences))))


def write_gestures(folder: Path, sequences: Sequence[str], probabilities: Tensor) -> None:
    confidences, classes = (values.tolist() for values in probabilities.max(1))
    with replacing(folder / GESTURES_NAME) as scratch, gestures_table(scratch) as table:
        for sequence, best, confidence in zip(sequences, classes, confidences, strict=True):
            table.writerow([as_text(sequence), NAMES[probabilities.shape[1]][best], f"{confidence:.3f}"])
