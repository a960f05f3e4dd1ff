"""DSF's image-to-image phase: teaching a translator to make rendered hands look like one sensor's."""

from dataclasses import dataclass
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from handlab.batches import DepthBatch
from handlab.distributed import own_rows, whole_batch
from handlab.errors import InputError
from handlab.geometry import CropWindow
from handlab.geometry.crops import foreground
from handlab.geometry.filters import nearest_around
from handlab.geometry.precision import full_precision
from handlab.geometry.render import Renderer
from handlab.geometry.rng import Rng
from handlab.hand import HandModel, open_hand, read_mano
from handlab.hand.synthesis.sampler import HandSampler, RenderedHands, Synthesis
from handlab.methods.augmentation import CropAugmentation, plain_crops
from handlab.methods.base import Phase
from handlab.methods.dsf.losses import SupervisedWeights, rendered_terms
from handlab.methods.dsf.network import DSFNetwork
from handlab.methods.dsf.translator import Critic, Generator, Translator, TranslatorArchitecture
from handlab.methods.optimisation import Optimisation
from handlab.methods.terms import Terms, huber, masked_mean, weighted
from handlab.metrics import FrameMeans
from handlab.nn.freezing import frozen, held
from handlab.viz.crops import COLUMNS, crop_row, difference_row, labelled_rows, save_picture
from handlab.viz.keypoints import Picture

PICTURE_NAME = "translation.png"
_CHECKED_SHARE = 0.15  # of the pixels inside the hand, so that the rest are free to be noisy
_REPLAYED = 50
_PICTURE_LIMIT_MM = 20.0


@dataclass(frozen=True)
class TranslationWeights:
    """Weights of the generators' terms, beside the adversarial one's 1. 0 switches a term off.

    Attributes:
        cycle: Translating there and back returns the crop.
        identity: A crop that is already in the target domain stays as it is.
        consistency: DSF's depth-consistent loss. Without it this is plain CycleGAN.
        semantic: CyCADA's: the task network finds the same joints before and after translation.
        task: TASK-CYCLE's: the task network finds the true hand in a translated render.
    """

    cycle: float = 10.0
    identity: float = 5.0
    consistency: float = 10.0
    semantic: float = 0.0
    task: float = 0.0


class DSFTranslation(Phase):
    """Trains CycleGAN between rendered hands and unlabelled depth frames.

    Args:
        network: Sizes of a new translator; the paper's by default.
        weights: Start from this translator's weights file, checkpoint or run folder.
        mano: Path of MANO_RIGHT.pkl, to render it in place of the open hand.
        renderer: What draws depth.
        synthesis: How the rendered hands vary.
        augmentation: How the real crops vary.
        losses: Weights of the terms.
        task: A DSF network for the semantic and task terms. It stays frozen, and its hand is the one rendered.
        supervised: Weights within the task term.
        optimisation: For all four networks.
    """

    network: Translator

    def __init__(
        self,
        network: TranslatorArchitecture | None = None,
        weights: str | None = None,
        mano: str | None = None,
        renderer: Renderer = "native",
        synthesis: Synthesis = Synthesis(),
        augmentation: CropAugmentation = CropAugmentation(),
        losses: TranslationWeights = TranslationWeights(),
        task: str | None = None,
        supervised: SupervisedWeights = SupervisedWeights(),
        optimisation: Optimisation = Optimisation(2e-4, weight_decay=0, schedule="linear", drop_at=0.5, momentum=0.5),
    ) -> None:
        super().__init__(optimisation)
        self.network = Translator(network) if weights is None else Translator.load(weights, network)
        self.task = None if task is None else frozen(DSFNetwork.load(task))
        if self.task is not None:
            self.task.renderer = renderer
            self.network.require_fit(self.task.crop_size, self.task.aimed, str(task))
        elif losses.semantic or losses.task:
            raise InputError("The semantic and task terms need a pre-trained DSF network as --model.task.")
        self.hand = self.task.hand if self.task else HandModel((read_mano(mano) if mano else open_hand()).closed())
        self.renderer, self.synthesis, self.augmentation = renderer, synthesis, augmentation
        self.losses, self.supervised = losses, supervised
        self.scores = FrameMeans("depth_shift_mm", "stray_percent")
        self._replays = _Replay(), _Replay()

    @cached_property
    def sampler(self) -> HandSampler:
        sizes = self.network.architecture
        return HandSampler(self.hand, self.synthesis, sizes.crop_size, sizes.aimed, self.renderer)

    def training_step(self, batch: DepthBatch, batch_index: int) -> Tensor:
        """One backward pass serves all four networks, as CycleGAN judges the fakes from before the generators' step."""
        self.require_frames(batch)
        rng, nets = self.step_rng(batch_index), self.network
        hands = self.sampler(len(batch.depth_mm), rng)
        real, window = self.augmentation.crops(batch, nets.architecture.crop_size, nets.architecture.aimed, rng)
        rendered = hands.crop
        fake_real, kept_real = self._translated(nets.to_real, rendered, real)
        fake_rendered, kept_rendered = self._translated(nets.to_rendered, real, rendered)

        def distance(as_real: Tensor, as_rendered: Tensor) -> Tensor:
            return F.l1_loss(as_real, real) + F.l1_loss(as_rendered, rendered)

        with held(nets.real_critic, nets.rendered_critic):
            fooling = _judged(nets.real_critic, fake_real, 1) + _judged(nets.rendered_critic, fake_rendered, 1)
        terms = weighted(
            cycle=(self.losses.cycle, lambda: distance(nets.to_real(fake_rendered), nets.to_rendered(fake_real))),
            identity=(self.losses.identity, lambda: distance(kept_real, kept_rendered)),
            consistency=(self.losses.consistency, lambda: depth_consistency(rendered, fake_real, rng)),
        )
        terms |= self._task_terms(hands, fake_real, real, window, fake_rendered)
        domains = ((nets.real_critic, real, fake_real), (nets.rendered_critic, rendered, fake_rendered))
        judging = [
            _judged(critic, genuine, 1) + _judged(critic, replay.exchange(fake.detach(), rng), 0)
            for (critic, genuine, fake), replay in zip(domains, self._replays, strict=True)
        ]
        return self.total_loss({"adversarial": fooling, **terms, "critics": (judging[0] + judging[1]) / 2})

    def _translated(self, generator: Generator, foreign: Tensor, native: Tensor) -> tuple[Tensor, Tensor]:
        """Each crop is normalised alone, so the identity term's crops can share the pass."""
        both = generator(torch.cat([foreign, native]) if self.losses.identity else foreign)
        return both[: len(foreign)], both[len(foreign) :]

    def _task_terms(
        self, hands: RenderedHands, fake_real: Tensor, real: Tensor, window: CropWindow, fake_rendered: Tensor
    ) -> Terms:
        if (task := self.task) is None:
            return {}

        def drift(crop: Tensor, window: CropWindow, translated: Tensor) -> Tensor:
            return huber(task(crop, window, translated)[-1].joints_uvd, task(crop, window)[-1].joints_uvd)

        def error() -> Tensor:
            terms, _ = rendered_terms(task, hands, fake_real, self.supervised)
            return torch.stack(list(terms.values())).sum()

        return weighted(
            semantic=(
                self.losses.semantic,
                lambda: drift(hands.crop, hands.window, fake_real) + drift(real, window, fake_rendered),
            ),
            task=(self.losses.task, error),
        )

    @full_precision
    def validation_step(self, batch: DepthBatch) -> None:
        """What translation does to one held-out render for each frame."""
        self.require_frames(batch)
        crop, window, _ = self.sampler.numbered(batch.sample)
        translated = self.network.to_real(crop)
        inner, outer = consistency_masks(crop, translated)
        # A hand that has vanished has moved as far as the background, and must not score 0.
        inner = torch.where(inner.any((1, 2), keepdim=True), inner, foreground(crop))
        shift_mm = ((translated - crop).abs() * window.unit_mm * inner).sum((1, 2)) / inner.sum((1, 2)).clamp_min(1)
        strays = (foreground(translated) & outer).sum((1, 2)) / outer.sum((1, 2)).clamp_min(1)
        self.scores.update(shift_mm, 100 * strays, sample=batch.sample)

    def finish_scores(self) -> dict[str, Tensor]:
        return self.scores.finish()

    @torch.no_grad()
    @full_precision
    def pictures(self, batch: DepthBatch) -> dict[str, Picture]:
        sizes = self.network.architecture
        crop, window, _ = self.sampler.numbered(torch.arange(COLUMNS, device=self.device))
        translated = self.network.to_real(crop)
        rows = {
            "rendered": crop_row(crop),
            "translated": crop_row(translated),
            "difference": difference_row((translated - crop) * window.unit_mm, _PICTURE_LIMIT_MM),
            "sensor": crop_row(plain_crops(batch, sizes.crop_size, sizes.aimed)[0]),
        }
        caption = f"Translated renders. Blue is nearer and red is farther, up to {_PICTURE_LIMIT_MM:.0f} mm."
        return {caption: labelled_rows(rows)}

    def on_train_end(self) -> None:
        super().on_train_end()
        if (folder := self.output_folder()) and self.trainer.train_dataloader is not None:
            frames = next(iter(self.trainer.train_dataloader))
            (picture,) = self.pictures(self.transfer_batch_to_device(frames, self.device, 0)).values()
            save_picture(picture, folder / PICTURE_NAME)


def consistency_masks(rendered: Tensor, translated: Tensor) -> tuple[Tensor, Tensor]:
    """Where both crops have a surface, and what lies over a pixel outside the render's. The rim is in neither."""
    return foreground(rendered) & foreground(translated), ~foreground(nearest_around(rendered))


def depth_consistency(rendered: Tensor, translated: Tensor, rng: Rng) -> Tensor:
    inner, outer = consistency_masks(rendered, translated)
    change = (translated - rendered).abs()
    return masked_mean(change, inner & rng.chance(_CHECKED_SHARE, *inner.shape)) + masked_mean(change, outer)


def _judged(critic: Critic, crops: Tensor, target: float) -> Tensor:
    return (critic(crops) - target).square().mean()


class _Replay:
    """Earlier fakes, which steady a discriminator."""

    def __init__(self) -> None:
        self.kept: Tensor | None = None

    def exchange(self, fakes: Tensor, rng: Rng) -> Tensor:
        """Every device keeps the same store, of the whole batch's fakes."""
        return own_rows(self._exchanged(whole_batch(fakes, rng.share), rng.unshared()), rng.share)

    def _exchanged(self, fakes: Tensor, rng: Rng) -> Tensor:
        """Once the store is full, each fake has an even chance of changing places with an earlier one."""
        if self.kept is None or len(self.kept) < max(_REPLAYED, len(fakes)):
            self.kept = fakes.clone() if self.kept is None else torch.cat([self.kept, fakes])
            return fakes
        slots = rng.uniform(0, 1, len(self.kept)).topk(len(fakes)).indices
        swapped, earlier = rng.chance(0.5, len(fakes), 1, 1), self.kept[slots]
        self.kept[slots] = torch.where(swapped, fakes, earlier)
        return torch.where(swapped, earlier, fakes)
