"""A user's own photos of hands."""

from datamodules.base import SPLITS, Split
from datamodules.catalogue import KEYPOINTS
from datamodules.images import Division, ImageDataModule, Subject, held_out
from datamodules.keypoint_files import read_keypoints
from handlab.errors import InputError
from handlab.skeletons import HAND21


class KeypointsDataModule(ImageDataModule):
    """A COCO keypoints or YOLO pose folder of 21-joint hands.

    With no test split, its validation split is the test. A split that is then lacking is cut from the training photos.
    """

    dataset, skeleton = KEYPOINTS, HAND21

    def read(self) -> Division:
        given: dict[Split | None, list[Subject]] = {split: [] for split in (*SPLITS, None)}
        for split, subject in read_keypoints(self.root):
            given[split].append(subject)
        if given[None] and (given["train"] or given["val"] or given["test"]):
            raise InputError(
                f"{given[None][0].photo} is in no split, and other photos are. "
                "Put train, val or test in the name of its folder, or of its COCO file."
            )
        train, val, test = given["train"] or given[None], given["val"], given["test"]
        steps = ["the folder's own"] if val or test else []
        if val and not test:
            test, val = val, []
            steps.append("its val is the test")
        if not test:
            train, test = held_out(train)
            steps.append("a tenth of the photos is the test")
        if not val:
            train, val = held_out(train)
            steps.append("a tenth of train validates")
        return Division({"train": train, "val": val, "test": test}, "; ".join(steps))
