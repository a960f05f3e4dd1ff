"""Random changes to a colour crop."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from handlab.sensing.photo_crops import PhotoWindow
from handlab.sensing.photos import Photo

_SMALLEST_EMPTY, _PLACES_TRIED = 0.25, 30  # the first as a share of the usual crop's side


@dataclass(frozen=True)
class ImageAugmentation:
    """All are off by default. The first five move the crop's window, so the photo is resampled only once.

    Attributes:
        degrees: Largest turn.
        turned: Share of crops that are turned.
        scale: Largest change of the side, as a share.
        shift: Largest move of the centre along each axis, as a share of the side.
        mirror: Mirror half of the crops.
        colour: Largest change of brightness, contrast and saturation, as a share. Hue changes by a fifth of it.
        blurred: Share of crops that are blurred.
        covered: Share with a part covered.
        empty: Share that are cut from elsewhere in the photo, so that a heatmap network learns to see nothing there.
    """

    degrees: float = 0.0
    turned: float = 1.0
    scale: float = 0.0
    shift: float = 0.0
    mirror: bool = False
    colour: float = 0.0
    blurred: float = 0.0
    covered: float = 0.0
    empty: float = 0.0

    def placed(self, box: PhotoWindow, padding: float, photo: Photo, rng: np.random.Generator) -> PhotoWindow:
        """Around the subject's box, or now and then clear of it, if the photo has room."""
        window = box.scaled(padding)
        if self.empty and rng.random() < self.empty:
            for across, down, share in rng.uniform((0, 0, _SMALLEST_EMPTY), 1, (_PLACES_TRIED, 3)).tolist():
                place = PhotoWindow(across * photo.shape[1], down * photo.shape[0], share * window.side)
                if max(abs(place.u - box.u), abs(place.v - box.v)) > (box.side + place.side) / 2:
                    return place
        return window

    def moved(self, window: PhotoWindow, rng: np.random.Generator) -> PhotoWindow:
        right, down, growth, turn = rng.uniform(-1, 1, 4).tolist()
        return PhotoWindow(
            window.u + right * self.shift * window.side,
            window.v + down * self.shift * window.side,
            window.side * (1 + growth * self.scale),
            turn * self.degrees * (rng.random() < self.turned),
            self.mirror and rng.random() < 0.5,
        )

    def repainted(self, pixels: Photo, rng: np.random.Generator) -> Photo:
        if not (self.colour or self.blurred or self.covered):
            return pixels
        # Left to itself, albumentations repeats the same changes in every worker and every epoch.
        self._painter.set_random_seed(int(rng.integers(2**31)))
        return self._painter(image=pixels)["image"]

    @cached_property
    def _painter(self) -> Any:
        os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # or importing it asks PyPI for news
        import albumentations

        return albumentations.Compose(
            [
                albumentations.ColorJitter(self.colour, self.colour, self.colour, self.colour / 5, p=bool(self.colour)),
                albumentations.GaussianBlur(sigma_limit=(0.4, 1.5), p=self.blurred),
                albumentations.CoarseDropout((1, 1), (0.1, 0.3), (0.1, 0.3), fill="random_uniform", p=self.covered),
            ]
        )
