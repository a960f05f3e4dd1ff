"""A DG-STA training step, against the same network written the plain way."""

import math
from collections.abc import Callable, Iterator
from copy import deepcopy

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from benchmarks.timing import DEVICE, Ratio, median_seconds
from handlab.methods.gesture.dgsta import DGSTA, AttentionBlock, DGSTAArchitecture
from handlab.methods.gesture.network import JOINTS
from handlab.methods.optimisation import Optimisation
from handlab.training.hardware import fastest_safe_precision, reuse_freed_memory

_BATCH = 32


class DenseDGSTA(nn.Module):
    """A copy of a network in which every token scores every other, and masks then rule pairs out."""

    def __init__(self, network: DGSTA) -> None:
        super().__init__()
        self.network, self.sizes = deepcopy(network), network.architecture

    def forward(self, joints: Tensor) -> Tensor:
        network, numbers = self.network, torch.arange(self.sizes.frames * JOINTS, device=joints.device)
        same_frame = numbers[:, None] // JOINTS == numbers // JOINTS
        tokens = self._finish(network.stem[2], network.stem[0](joints).flatten(1, 2).relu())
        tokens = self._block(network.spatial, tokens, numbers % JOINTS, same_frame)
        tokens = self._block(network.temporal, tokens, numbers, ~same_frame | (numbers[:, None] == numbers))
        return network.classifier(tokens.mean(1))

    def _block(self, block: AttentionBlock, tokens: Tensor, places: Tensor, is_seen: Tensor) -> Tensor:
        coded = tokens + block.code[places]
        query, key, value = (
            F.dropout(part, self.sizes.dropout, self.training).unflatten(2, (self.sizes.heads, -1)).transpose(1, 2)
            for part in (block.query(coded), block.key(coded), block.value(coded).relu())
        )
        scores = (query @ key.mT / math.sqrt(self.sizes.head_width)).masked_fill(~is_seen, -math.inf)
        found = block.output((scores.softmax(-1) @ value).transpose(1, 2).flatten(2)).relu()
        return self._finish(block.norm, found + tokens if self.sizes.residual else found)

    def _finish(self, norm: nn.LayerNorm, tokens: Tensor) -> Tensor:
        standard = (tokens - tokens.mean(-1, keepdim=True)) / (tokens.std(-1, keepdim=True) + 1e-6)
        return F.dropout(norm.weight * standard + norm.bias, self.sizes.dropout, self.training)


def measure() -> Iterator[Ratio]:
    reuse_freed_memory()  # as `handlab fit` does; the baseline gains from it too
    network, has_bfloat16 = DGSTA(DGSTAArchitecture()).to(DEVICE), fastest_safe_precision(DEVICE) == "bf16-mixed"
    jobs = _step(DenseDGSTA(network), False), _step(network, has_bfloat16), _step(network, False)
    dense, ours, in_float32 = (1000 * seconds for seconds in median_seconds(*jobs, repeats=15))
    baseline = f"dense masked attention in float32, {DEVICE} ({dense:.0f} ms against"
    yield Ratio(f"DG-STA training step, {_BATCH} sequences", dense / ours, "at least 2", f"{baseline} {ours:.0f})")
    yield Ratio("The same, in float32", dense / in_float32, "none", f"{baseline} {in_float32:.0f})")


def _step(network: nn.Module, in_bfloat16: bool) -> Callable[[], None]:
    joints, labels = torch.randn(_BATCH, 8, JOINTS, 3, device=DEVICE) / 10, torch.arange(_BATCH, device=DEVICE) % 14
    optimiser = Optimisation(weight_decay=0).build(network.parameters(), 1, in_bfloat16)["optimizer"]

    def step() -> None:
        with torch.autocast(DEVICE, torch.bfloat16, enabled=in_bfloat16):
            loss = F.cross_entropy(network(joints), labels)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    return step
