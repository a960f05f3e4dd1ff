"""What DSF's two phases share: the network, rendered batches and scoring."""

import zlib
from functools import cached_property

import torch
from torch import Tensor

from handlab.batches import DepthBatch
from handlab.errors import InputError
from handlab.geometry import CropWindow
from handlab.geometry.draws import Draws
from handlab.geometry.precision import full_precision
from handlab.geometry.render import Renderer
from handlab.hand import read_mano
from handlab.hand.samples import HandSampler, Synthesis
from handlab.methods.base import Phase
from handlab.methods.dsf import losses
from handlab.methods.dsf.architecture import Architecture
from handlab.methods.dsf.losses import SupervisedWeights, Terms
from handlab.methods.dsf.network import DSFNetwork, Estimate
from handlab.methods.optimisation import Optimisation
from handlab.methods.stored import StoredNetwork, read_stored
from handlab.metrics import FrameMean, mesh_fit
from handlab.metrics.depth_scores import JointScores
from handlab.skeletons import HAND21, SKELETONS, Skeleton

_HELD_OUT_SEED = 0


class DSFPhase(Phase):
    """A DSF network in training.

    Args:
        network: Sizes of a new network; the paper's by default.
        weights: Start from this weights file, checkpoint or run folder, or `packaged`. It fixes sizes and hand.
        mano: Path of MANO_RIGHT.pkl, for a new network that predicts it in place of the open hand.
        renderer: What draws depth.
        synthesis: How the rendered hands vary.
        supervised: Weights of the losses on them.
        optimisation: Learning rate and schedule.
    """

    def __init__(
        self,
        network: Architecture | None = None,
        weights: str | None = None,
        mano: str | None = None,
        renderer: Renderer = "native",
        synthesis: Synthesis = Synthesis(),
        supervised: SupervisedWeights = SupervisedWeights(),
        optimisation: Optimisation = Optimisation(),
    ) -> None:
        super().__init__(optimisation)
        if weights is None:
            self.network = DSFNetwork(network, read_mano(mano) if mano else None, synthesis.cube_mm, renderer)
        else:
            self.network = DSFNetwork.from_stored(read_stored(weights), renderer)
            self.network.cube_mm = synthesis.cube_mm
            if network not in (None, self.network.architecture):
                raise InputError(f"{weights} has another architecture than --model.network. Set that to null.")
            if mano and not self.network.hand.template.equal(read_mano(mano).closed().template):
                raise InputError(f"{weights} was not trained with the hand in {mano}. Leave --model.mano out.")
            # Otherwise a run that continues another with the same seed would be shown the same hands again.
            self.seed += zlib.crc32(next(self.network.parameters()).detach().numpy().tobytes())
        self.synthesis, self.supervised = synthesis, supervised
        self.pwe_scores, self.mpe_scores = JointScores(), JointScores()
        self.fit_mm, self.overlap = FrameMean(), FrameMean()

    def stored(self) -> StoredNetwork:
        return self.network.stored()

    @cached_property
    def sampler(self) -> HandSampler:
        """Built on first use, when the network is on its device."""
        sizes = self.network.architecture
        return HandSampler(self.network.hand, self.synthesis, sizes.crop_size, sizes.aimed, self.network.renderer)

    def learn_from_renders(self, count: int, draws: Draws) -> tuple[Terms, list[Estimate], CropWindow]:
        """Render hands and run the network: the supervised terms, the estimates and the crops' cameras."""
        crop, window, mesh = self.sampler(count, draws)
        joints_uvd = window.xyz_to_uvd(mesh.joints)
        maps = self.network.codec.encode(joints_uvd, crop)
        estimates = self.network(crop, window)
        terms = losses.summed(losses.supervised_terms(e, maps, mesh, joints_uvd, self.supervised) for e in estimates)
        return terms, estimates, window

    @full_precision  # so that a score does not depend on the hardware or on the batch
    def validation_step(self, batch: DepthBatch | Tensor) -> dict[str, Tensor]:
        """Score frames, or held-out renders where the batch only numbers them.

        Returns each branch's joints in the labels' skeleton and the sensor's frame, where there are labels.
        """
        return self._score_frames(batch) if isinstance(batch, DepthBatch) else self._score_renders(batch)

    def test_step(self, batch: DepthBatch | Tensor) -> dict[str, Tensor]:
        return self.validation_step(batch)

    def _score_renders(self, numbers: Tensor) -> dict[str, Tensor]:
        hands = [self.sampler(1, Draws(_HELD_OUT_SEED, number, device=self.device)) for number in numbers.tolist()]
        window = CropWindow(*map(torch.cat, zip(*(hand.window for hand in hands), strict=True)))
        estimate = self.network(torch.cat([hand.crop for hand in hands]), window)[-1]
        truth = window.xyz_to_sensor(torch.cat([hand.mesh.joints for hand in hands]))
        return self._score_joints(estimate, window, truth, HAND21, torch.zeros_like(numbers), numbers)

    def _score_frames(self, batch: DepthBatch) -> dict[str, Tensor]:
        sizes = self.network.architecture
        window = CropWindow.around(batch.centre_xyz_mm, batch.cube_mm, sizes.aimed)
        estimate = self.network(window.cut(batch.depth_mm, batch.intrinsics, sizes.crop_size), window)[-1]
        vertices = window.xyz_to_sensor(estimate.hand.mesh.vertices)
        fit = mesh_fit(vertices, self.network.hand.faces, batch.depth_mm, batch.intrinsics, batch.centre_xyz_mm)
        self.fit_mm.update(fit.distance_mm, batch.sample)
        self.overlap.update(fit.overlap, batch.sample)
        if batch.joints_xyz_mm is None or batch.skeleton is None:
            return {}
        skeleton = SKELETONS[batch.skeleton]
        return self._score_joints(estimate, window, batch.joints_xyz_mm, skeleton, batch.view, batch.sample)

    def _score_joints(
        self,
        estimate: Estimate,
        window: CropWindow,
        truth: Tensor,
        skeleton: Skeleton,
        view: Tensor,
        sample: Tensor,
    ) -> dict[str, Tensor]:
        to_labels = truth.new_tensor(skeleton.from_hand21())
        pwe = to_labels @ window.xyz_to_sensor(window.uvd_to_xyz(estimate.joints_uvd))
        mpe = to_labels @ window.xyz_to_sensor(estimate.hand.mesh.joints)
        self.pwe_scores.update(pwe, truth, view, sample)
        self.mpe_scores.update(mpe, truth, view, sample)
        return {"pwe": pwe, "mpe": mpe}

    def on_validation_epoch_end(self) -> None:
        self._log_scores("val")

    def on_test_epoch_end(self) -> None:
        self._log_scores("test")

    def _log_scores(self, split: str) -> None:
        scores = {f"pwe_{name}": value for name, value in self.pwe_scores.finish().items()}
        scores |= {f"mpe_{name}": value for name, value in self.mpe_scores.finish().items()}
        for name, metric in (("fit_mm", self.fit_mm), ("overlap", self.overlap)):
            if metric.update_called:
                scores[name] = metric.compute()
                metric.reset()
        # Every rank already holds the same value; syncing only quiets Lightning's warning.
        self.log_dict({f"{split}/{name}": float(value) for name, value in scores.items()}, sync_dist=True)
