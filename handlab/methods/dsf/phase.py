"""The base of DSF's pose-training phases: the network, rendered batches and scoring."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from handlab.batches import DepthBatch
from handlab.errors import InputError
from handlab.geometry import CropWindow
from handlab.geometry.precision import full_precision
from handlab.geometry.render import Renderer
from handlab.geometry.rng import Rng
from handlab.hand import open_hand, read_mano
from handlab.hand.model.parts import HandParts
from handlab.hand.model.shapes import with_wider_shapes
from handlab.hand.synthesis.sampler import HandSampler, RenderedHands, Synthesis
from handlab.methods.augmentation import plain_crops
from handlab.methods.base import Phase
from handlab.methods.dsf.losses import SupervisedWeights, rendered_terms
from handlab.methods.dsf.network import Architecture, DSFNetwork, Estimate
from handlab.methods.dsf.translator import Translator
from handlab.methods.optimisation import Optimisation
from handlab.methods.terms import Terms
from handlab.metrics import FrameMeans, mesh_fit
from handlab.metrics.depth_scores import JointScores
from handlab.nn.freezing import frozen
from handlab.skeletons import HAND21, Skeleton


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
        translator: Weights of a translator, which stays frozen, to pass the rendered hands through.
        wider_shapes: A new network's hand can also vary in plumpness and in each digit's length.
        self_intersection: Also score the meshes' self-intersection volume, which takes longer than all the rest.
    """

    network: DSFNetwork
    needs_pretraining = True
    trains_classifier = False

    def __init__(
        self,
        network: Architecture | None = None,
        weights: str | None = None,
        mano: str | None = None,
        renderer: Renderer = "native",
        synthesis: Synthesis = Synthesis(),
        supervised: SupervisedWeights = SupervisedWeights(),
        optimisation: Optimisation = Optimisation(),
        translator: str | None = None,
        wider_shapes: bool = False,
        self_intersection: bool = False,
    ) -> None:
        super().__init__(optimisation)
        if weights is None:
            assets = read_mano(mano).closed() if mano else open_hand()
            assets = with_wider_shapes(assets) if wider_shapes else assets
            self.network = DSFNetwork(network, assets, synthesis.cube_mm, renderer)
        else:
            self.network = DSFNetwork.load(weights, network)
            self.network.cube_mm, self.network.renderer = synthesis.cube_mm, renderer
            if mano and not self.network.hand.template.equal(read_mano(mano).closed().template):
                raise InputError(f"{weights} was not trained with the hand in {mano}. Leave --model.mano out.")
            if not self.trains_classifier:  # it would go on reading features that change under it
                self.network.classifier = None
            # Otherwise a run that continues another with the same seed would be shown the same hands again.
            self.seed += self.network.trainings << 32
        self.is_pretrained = weights is not None
        self.translator = None
        if translator is not None:
            networks = Translator.load(translator)
            networks.require_fit(self.network.crop_size, self.network.aimed, translator)
            self.translator = frozen(networks.to_real)
        self.synthesis, self.supervised = synthesis, supervised
        self.pwe_scores, self.mpe_scores = JointScores(), JointScores()
        self.fit_scores, self.volume_scores = FrameMeans("fit_mm", "overlap"), FrameMeans("sv_cm3")
        self.parts = HandParts(self.network.hand) if self_intersection else None

    def protocol(self) -> dict[str, Any]:
        is_open_hand = self.network.hand.template.cpu().equal(open_hand().template)
        return {"hand_model": "open hand" if is_open_hand else "MANO", "poses": self.network.pose_sources}

    @cached_property
    def sampler(self) -> HandSampler:
        """Built on first use, when the network is on its device."""
        network = self.network
        return HandSampler(network.hand, self.synthesis, network.crop_size, network.aimed, network.renderer)

    @property
    def pose_source(self) -> str:
        return self.sampler.bank.source

    def on_fit_start(self) -> None:
        if self.needs_pretraining and not (self.is_pretrained or self.trainer.ckpt_path):
            raise InputError(f"{type(self).__name__} starts from a pre-trained network: give --model.weights.")

    def on_train_start(self) -> None:
        self.network.trainings += 1
        if self.pose_source not in self.network.pose_sources:
            self.network.pose_sources.append(self.pose_source)

    def render(self, count: int, rng: Rng) -> tuple[RenderedHands, Tensor]:
        """New hands, and the crops of them that the network is to be shown."""
        hands = self.sampler(count, rng)
        return hands, hands.crop if self.translator is None else self.translator(hands.crop)

    def learn_from_renders(self, count: int, rng: Rng) -> tuple[Terms, list[Estimate], CropWindow]:
        """Render hands and run the network: the supervised terms, the estimates and the crops' cameras."""
        hands, shown = self.render(count, rng)
        return *rendered_terms(self.network, hands, shown, self.supervised), hands.window

    @full_precision  # so that a score does not depend on the hardware or on the batch
    def validation_step(self, batch: DepthBatch | Tensor) -> dict[str, Tensor]:
        """Score frames, or held-out renders where the batch only numbers them.

        Returns each branch's joints in the labels' skeleton and the sensor's frame, where there are labels.
        """
        return self._score_frames(batch) if isinstance(batch, DepthBatch) else self._score_renders(batch)

    def _score_renders(self, numbers: Tensor) -> dict[str, Tensor]:
        crop, window, mesh = self.sampler.numbered(numbers)
        truth, views = window.xyz_to_sensor(mesh.joints), torch.zeros_like(numbers)
        return self._score_joints(self.network(crop, window)[-1], window, truth, HAND21, views, numbers)

    def _score_frames(self, batch: DepthBatch) -> dict[str, Tensor]:
        crop, window = plain_crops(batch, self.network.crop_size, self.network.aimed)
        estimate = self.network(crop, window)[-1]
        vertices = window.xyz_to_sensor(estimate.hand.mesh.vertices)
        fit = mesh_fit(vertices, self.network.hand.faces, batch.depth_mm, batch.intrinsics, batch.centre_xyz_mm)
        self.fit_scores.update(*fit, sample=batch.sample)
        if self.parts is not None:
            self.volume_scores.update(self.parts.self_intersection_cm3(vertices), sample=batch.sample)
        if batch.joints_xyz_mm is None or batch.skeleton is None:
            return {}
        return self._score_joints(estimate, window, batch.joints_xyz_mm, batch.skeleton, batch.view, batch.sample)

    def _score_joints(
        self, estimate: Estimate, window: CropWindow, truth: Tensor, skeleton: Skeleton, view: Tensor, sample: Tensor
    ) -> dict[str, Tensor]:
        to_labels = truth.new_tensor(skeleton.from_hand21())
        pwe = to_labels @ window.xyz_to_sensor(window.uvd_to_xyz(estimate.joints_uvd))
        mpe = to_labels @ window.xyz_to_sensor(estimate.hand.mesh.joints)
        self.pwe_scores.update(pwe, truth, view, sample)
        self.mpe_scores.update(mpe, truth, view, sample)
        return {"pwe": pwe, "mpe": mpe}

    def finish_scores(self) -> dict[str, Tensor]:
        scores = {f"pwe_{name}": value for name, value in self.pwe_scores.finish().items()}
        scores |= {f"mpe_{name}": value for name, value in self.mpe_scores.finish().items()}
        return scores | self.fit_scores.finish() | self.volume_scores.finish()
