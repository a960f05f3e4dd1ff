"""The batches that DataModules hand to methods, with one type for each modality."""

from typing import NamedTuple

from torch import Tensor

from handlab.skeletons import Skeleton


class DepthBatch(NamedTuple):
    """The sensor's own pixels around each hand. The method cuts its crops from them, on its device.

    Attributes:
        depth_mm: (B, H, W), 0 where there is no reading. The hand looks like a right hand.
        intrinsics: (B, 4) fx, fy, cx, cy of `depth_mm`.
        centre_xyz_mm: (B, 3) centre of the hand.
        cube_mm: (B,) side of the cube that the dataset's protocol crops.
        sample: (B,) number of the frame within its split, unique across views.
        view: (B,) camera that took the frame, from 0.
        joints_xyz_mm: (B, K, 3) labels, NaN where a joint has none, or None.
        skeleton: Their joints, or None.
    """

    depth_mm: Tensor
    intrinsics: Tensor
    centre_xyz_mm: Tensor
    cube_mm: Tensor
    sample: Tensor
    view: Tensor
    joints_xyz_mm: Tensor | None = None
    skeleton: Skeleton | None = None


class ImageBatch(NamedTuple):
    """Square colour crops, each around one hand or person.

    Attributes:
        pixels: (B, S, S, 3) RGB bytes.
        joints_uv: (B, K, 2) in the crop's pixels.
        labelled: (B, K) which joints have a label. The others' positions mean nothing.
        sample: (B,) number of the crop within its split.
        to_photo: (B, 2, 3) map from the crop's pixels to the photo's.
        head_px: (B,) MPII's head size in the crop's pixels, or None.
    """

    pixels: Tensor
    joints_uv: Tensor
    labelled: Tensor
    sample: Tensor
    to_photo: Tensor
    head_px: Tensor | None = None


class BodyBatch(NamedTuple):
    """Square colour crops from calibrated cameras, each around one person.

    Attributes:
        pixels: (B, S, S, 3) RGB bytes.
        joints_uvd: (B, K, 3) in the crop's pixels, and millimetres behind the pelvis.
        labelled: (B, K) which joints have a label.
        sample: (B,) number of the crop within its split.
        to_photo: (B, 2, 3) map from the crop's pixels to the photo's.
        lens: (B, 9) fx, fy, cx, cy, k1, k2, p1, p2, k3 of the photo.
        joints_xyz_mm: (B, K, 3) in the camera's frame.
        sequence: (B,) which of `sequences` it is from.
        sequences: Names such as S1_Walking.
    """

    pixels: Tensor
    joints_uvd: Tensor
    labelled: Tensor
    sample: Tensor
    to_photo: Tensor
    lens: Tensor
    joints_xyz_mm: Tensor
    sequence: Tensor
    sequences: tuple[str, ...]


class TripleBatch(NamedTuple):
    """Crops of one person that three cameras took at the same moment, with no labels.

    Attributes:
        pixels: (B, 3, S, S, 3) RGB bytes.
        to_photo: (B, 3, 2, 3) maps from the crops' pixels to the photos'.
        lenses: (B, 3, 9).
        cameras: (B, 3, 3, 4) [R | t] in millimetres.
        rig: (B,) the same for moments between which the cameras did not move.
        moment: (B,) the dataset's own number for it.
        sample: (B,) number of the triple within its split.
    """

    pixels: Tensor
    to_photo: Tensor
    lenses: Tensor
    cameras: Tensor
    rig: Tensor
    moment: Tensor
    sample: Tensor


class SequenceBatch(NamedTuple):
    """Whole gestures, as skeletons.

    Attributes:
        joints_xyz_mm: (B, T, 22, 3), padded to the longest.
        length: (B,) frames before the padding.
        label: (B,) which of the 28 classes, in the order of `handlab.gestures.NAMES[28]`.
        sample: (B,) number of the sequence within its split.
        is_sheared: x and y are measured from the picture's corner, as SHREC and DHG store them, not from its middle.
    """

    joints_xyz_mm: Tensor
    length: Tensor
    label: Tensor
    sample: Tensor
    is_sheared: bool
