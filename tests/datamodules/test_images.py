import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, strategies
from PIL import Image
from scipy.io import loadmat

from datamodules import KeypointsDataModule, MPIIDataModule, PanopticDataModule
from datamodules.rgb.augmentation import ImageAugmentation
from datamodules.rgb.base import SPLITS, Cropper
from datamodules.rgb.keypoints import read_keypoints
from datamodules.rgb.mpii import people_in
from handlab.errors import InputError
from handlab.metrics.keypoints import tight_box_side
from handlab.sensing.photo_crops import PhotoWindow
from handlab.skeletons import BODY15, HAND21, MPII16
from tests.helpers import read_json

JOINTS = np.random.default_rng(0).uniform(5, 35, (21, 2)).round(1)
SIZE = (80, 40)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(text.encode())


def photo(path, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", SIZE, "grey").save(path, **options)


def yolo_line(separator=" ", size=SIZE):
    table = np.column_stack([JOINTS / size, np.full(21, 2)])
    table[3] = 0
    return separator.join(map(str, [0, 0.5, 0.5, 0.3, 0.3, *table.ravel()]))


def coco(names, joints=JOINTS, **extra):
    table = np.column_stack([joints, (joints != JOINTS[3]).any(1)])
    hands = [{"image_id": n, "category_id": 1, "keypoints": table.ravel().tolist()} for n in range(len(names))]
    return json.dumps(
        {"images": [{"id": n, "file_name": name} for n, name in enumerate(names)], "annotations": hands} | extra
    )


def names_by_split(data):
    return [[subject.photo.stem for subject in data.subjects(split)] for split in SPLITS]


def assert_is_our_hand(subject):
    assert (~subject.labelled).nonzero()[0].tolist() == [3]
    np.testing.assert_allclose(subject.joints_uv[subject.labelled], np.delete(JOINTS, 3, 0), atol=1e-4)


@pytest.mark.parametrize("place", ["{kind}/{split}", "{split}/{kind}", "a copy/{kind}/{split}2017", "{split}"])
def test_yolo_layouts_give_the_same_hands(place):
    for split in ("train", "valid", "test"):
        photo(f"data/{place.format(kind='images', split=split)}/{split}.JPG")
        write(f"data/{place.format(kind='labels', split=split)}/{split}.txt", yolo_line())
    write("data/README.txt", "Hands, for training.")
    data = KeypointsDataModule(root="data")
    assert names_by_split(data) == [["train"], ["valid"], ["test"]]
    assert_is_our_hand(data.subjects("test")[0])


@given(
    strategies.sampled_from([" ", "\t", ",", "  "]),
    strategies.sampled_from(["\n", "\r\n", "\r"]),
    strategies.sampled_from(["", "\ufeff"]),
)
def test_yolo_text_as_people_save_it(tmp_path_factory, separator, line_end, mark):
    root = tmp_path_factory.mktemp("yolo")
    for name, text in (("two", line_end.join([yolo_line(separator), "", yolo_line(separator), ""])), ("none", "")):
        photo(root / f"images/val/{name}.png")
        write(root / f"labels/val/{name}.txt", mark + text)
    first, second = KeypointsDataModule(root=root).subjects("test")
    assert_is_our_hand(first)
    assert_is_our_hand(second)


@pytest.mark.parametrize("store", ["disk", "data/raw"])
def test_photos_may_lie_behind_a_link(store):
    for split in ("train", "val", "test"):
        photo(f"{store if split == 'test' else f'data/images/{split}'}/{split}.jpg")
        write(f"data/labels/{split}/{split}.txt", yolo_line())
    Path("data/images/test").symlink_to(Path(store).absolute())
    assert names_by_split(KeypointsDataModule(root="data")) == [["train"], ["val"], ["test"]]
    for split in SPLITS:
        write(f"data/{split}.json", coco([f"{split}.jpg"]))
    Path("data/again").symlink_to("images")
    assert names_by_split(KeypointsDataModule(root="data")) == [["train"], ["val"], ["test"]]


def test_a_photo_with_two_names_counts_once_and_cannot_be_in_two_splits():
    for number in range(30):
        photo(f"data/take/{number}.jpg")
        write(f"data/take/{number}.txt", yolo_line())
    clean = names_by_split(KeypointsDataModule(root="data"))
    Path("data/latest").symlink_to("take")
    assert names_by_split(KeypointsDataModule(root="data")) == clean
    write("data/train.json", coco([f"take/{number}.jpg" for number in range(30)]))
    write("data/test.json", coco(["latest/0.jpg"]))
    with pytest.raises(InputError, match="share 1 photo"):
        KeypointsDataModule(root="data").subjects("test")


def test_yolo_shares_are_of_the_photo_as_it_is_shown():
    (exif := Image.Exif())[274] = 6
    photo("data/images/val/a.jpg", exif=exif)
    write("data/labels/val/a.txt", yolo_line(size=SIZE[::-1]))
    assert_is_our_hand(KeypointsDataModule(root="data").subjects("test")[0])


def test_coco_finds_its_photos_and_orders_named_joints():
    for split in ("train", "val"):
        photo(f"data/{split}2017/a.jpg")
    write("data/annotations/hands_train.json", "\ufeff" + coco(["C:\\elsewhere\\a.jpg"]))
    names = [name.upper().replace("INDEX", "INDEX_FINGER") for name in HAND21.joints[::-1]]
    write("data/annotations/hands_val.json", coco(["a.jpg"], JOINTS[::-1], categories=[{"id": 1, "keypoints": names}]))
    data = KeypointsDataModule(root="data")
    (held,), (tested,) = data.subjects("val"), data.subjects("test")
    assert (held.photo.parent.name, tested.photo.parent.name) == ("train2017", "val2017")
    assert_is_our_hand(tested)


def test_coco_may_be_saved_as_utf_16():
    for split in SPLITS:
        photo(f"data/{split}.jpg")
        Path(f"data/{split}.json").write_text(coco([f"{split}.jpg"]), encoding="utf-16")
    assert_is_our_hand(KeypointsDataModule(root="data").subjects("test")[0])


def test_an_undivided_folder_is_cut_into_runs_of_neighbours():
    for number in range(100):
        photo(f"data/{number}.png")
    write("data/all.json", coco([f"{number}.png" for number in range(100)]))
    train, val, test = names_by_split(KeypointsDataModule(root="data"))
    assert test[:4] == ["10", "11", "30", "31"]
    assert (len(test), len({*train, *val, *test}), 8 <= len(val) <= 10) == (10, 100, True)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"labels/a.txt": "0 0.5 0.5 0.2 0.2"}, "a.txt has 0 numbers after"),
        ({"labels/a.txt": yolo_line(size=1)}, "a.txt seems to be in pixels"),
        ({"labels/a.txt": yolo_line() + " nan"}, "not finite"),
        ({"labels/a.txt": yolo_line(), "train.txt": "./images/a.jpg", "val.txt": "images/a.jpg"}, "share 1 photo"),
        ({"train.json": coco(["a.jpg"]), "test.json": coco(["a.jpg"])}, "share 1 photo"),
        ({"train.json": coco(["b.jpg"])}, "train.json: it names the photo b.jpg"),
        ({"train.json": coco(["a.jpg"], JOINTS[:17])}, "train.json: a label has 51 numbers"),
        ({"train.json": coco(["a.jpg"])[:-20]}, "train.json is not JSON"),
        ({}, "neither a COCO file"),
    ],
)
def test_a_broken_folder_is_named(files, message):
    photo("data/images/a.jpg")
    for name, text in files.items():
        write(f"data/{name}", text)
    with pytest.raises(InputError, match=message):
        KeypointsDataModule(root="data").subjects("train")


def test_the_real_yolo_and_coco_samples_are_read(samples):
    data = KeypointsDataModule(root=samples / "data/rgb/hand-keypoints")
    hands = [data.division.subjects[split] for split in SPLITS]
    assert list(map(len, hands)) == [1440, 160, 400]
    assert sum(not hand.labelled.all() for part in hands for hand in part) == 316
    assert len(KeypointsDataModule(root=samples / "data/rgb/panoptic/mmpose").subjects("test")) == 4


def test_panoptic_is_split_as_the_papers_count_it():
    record = {"joint_self": np.column_stack([JOINTS, np.ones(21)]).tolist()}
    write(
        "data/hand143/hands_v143_14817.json",
        json.dumps({"root": [record | {"img_paths": f"imgs/{n:08d}.jpg"} for n in range(14817)]}),
    )
    data = PanopticDataModule(root="data")
    assert [len(data.subjects(split)) for split in SPLITS] == [11853, 1482, 1482]
    with pytest.raises(InputError, match="is missing, though it has labels"):
        data.check_files("train")


def test_the_fingerprint_follows_the_split(panoptic_root):
    first, again, other = (PanopticDataModule(seed, root=panoptic_root).protocol("test") for seed in (0, 0, 1))
    assert first["split_fingerprint"] == again["split_fingerprint"] != other["split_fingerprint"]


def test_nsrms_real_crops_are_our_crops_and_its_leaking_lists_are_refused(samples):
    root = Path(shutil.copytree(samples / "data/rgb/panoptic/nsrm_cmuhand", "data", copy_function=shutil.copyfile))
    with pytest.raises(InputError, match="share 1 photo"):
        PanopticDataModule(root=root).subjects("train")
    (root / "partitions.json").unlink()
    for subject in (hand for split in SPLITS for hand in PanopticDataModule(root=root).subjects(split)):
        width, height = Image.open(subject.photo).size
        assert subject.box.scaled(2.2)[:3] == pytest.approx((width / 2, height / 2, width), abs=1.5)


def test_a_crop_is_padded_around_the_tight_box(panoptic_root):
    data = PanopticDataModule(root=panoptic_root)
    data.crop_size, data.padding = 110, 2.2
    batch = next(iter(data.test_dataloader()))
    assert batch.pixels.shape == (2, 110, 110, 3)
    torch.testing.assert_close(tight_box_side(batch.joints_uv, batch.labelled), torch.full((2,), 50.0))


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("augmentation", [ImageAugmentation(colour=0.4), ImageAugmentation(degrees=30)])
def test_augmentation_differs_between_workers_and_epochs_and_repeats_with_the_seed(
    panoptic_root, workers, augmentation
):
    def two_epochs():
        torch.manual_seed(0)
        data = PanopticDataModule(root=panoptic_root, workers=workers, batch_size=2, augmentation=augmentation)
        data.division.subjects["train"][:] = data.subjects("train")[:1] * 4
        loader = data.train_dataloader()
        return torch.cat([batch.pixels for _ in range(2) for batch in loader])

    crops = two_epochs()
    assert len({crop.numpy().tobytes() for crop in crops}) == 8
    assert torch.equal(crops, two_epochs())


def test_a_mirrored_body_swaps_its_sides(mpii_root):
    crops = MPIIDataModule(root=mpii_root, augmentation=ImageAugmentation(mirror=True)).crops("train", augmented=True)
    plain, mirrored = (
        {bool(c.to_photo[0, 0] < 0): c for c in (crops[0] for _ in range(12))}[flag] for flag in (False, True)
    )
    left, right = BODY15.indices(("left_wrist", "right_wrist"))
    np.testing.assert_allclose(mirrored.joints_uv[left], [255, 0] + [-1, 1] * plain.joints_uv[right], atol=1e-3)


def test_mpiis_two_formats_give_the_same_people(mpii_root):
    shutil.copytree(mpii_root, "data", ignore=shutil.ignore_patterns("annot"))
    listed, released = (
        sorted((s for split in SPLITS for s in MPIIDataModule(root=root).subjects(split)), key=lambda s: s.photo.name)
        for root in (mpii_root, "data")
    )
    assert len(listed) == 12
    for ours, theirs in zip(listed, released, strict=True):
        assert (*ours.box, ours.head_px) == pytest.approx((*theirs.box, theirs.head_px))
        np.testing.assert_allclose(ours.joints_uv[ours.labelled], theirs.joints_uv[theirs.labelled])


def test_mpiis_real_structs_and_lists_agree_with_its_truth(samples):
    root = samples / "data/rgb/mpii"
    entries = loadmat(root / "annot/detections.mat", squeeze_me=True, struct_as_record=False)["annolist"]
    people = [person for entry in entries for person in people_in(entry, Path())]
    truth, kept = loadmat(root / "annot/detections_our_format.mat"), MPII16.indices(BODY15.joints)
    assert kept == [6, 7, 13, 14, 15, 12, 11, 10, 3, 4, 5, 2, 1, 0, 9]
    labelled = np.array([person.labelled for person in people])
    assert np.array_equal(labelled, truth["jnt_missing"][kept].T == 0)
    joints = np.array([person.joints_uv for person in people])
    true = truth["pos_gt_src"][kept].transpose(2, 0, 1)[labelled]
    assert (true == 0).sum() < 40  # that file has lost a few coordinates
    np.testing.assert_allclose(joints[labelled][true != 0] + 1, true[true != 0], atol=1e-3)
    listed = MPIIDataModule(root=root).subjects("test")
    assert len(listed) == len(read_json(root / "annot/valid.json"))
    for ours, theirs in zip(listed, people, strict=False):
        assert (*ours.box, ours.head_px) == pytest.approx((*theirs.box, theirs.head_px), abs=0.01)


def test_empty_crops_miss_the_subject_where_the_photo_has_room():
    photo, cropper = np.zeros((200, 300, 3), np.uint8), Cropper(32, 1.5, ImageAugmentation(empty=0.5))
    photo[71:130, 121:180] = 255
    shown = [cropper(photo, PhotoWindow(150, 100, 64), index)[0].any() for index in range(200)]
    assert 80 < sum(shown) < 120
    assert all(cropper(photo, PhotoWindow(150, 100, 400), index)[0].any() for index in range(20))


@pytest.mark.parametrize("order", ["base to tip", "tip to base", "wrist last"])
def test_mmposes_numbered_joints_are_read_whichever_way_they_run(panoptic_root, order):
    records = read_json(panoptic_root / "hands_v143_14817.json")["root"]
    tables = np.array([record["joint_self"] for record in records])
    digits = ("thumb", "forefinger", "middle_finger", "ring_finger", "pinky_finger")
    names = ["wrist", *(f"{digit}{number}" for digit in digits for number in (1, 2, 3, 4))]
    backwards = [joint for first in range(1, 21, 4) for joint in range(first + 3, first - 1, -1)]
    stored = {"base to tip": [*range(21)], "tip to base": [0, *backwards], "wrist last": [*backwards, 0]}[order]
    named = [names[joint] for joint in stored] if order == "wrist last" else names  # RHD's names do not tell
    hands = [{"image_id": 0, "category_id": 1, "keypoints": table[stored].tolist()} for table in tables]
    photo("hands/a.png")
    write("hands/a.json", coco(["a.png"], annotations=hands, categories=[{"id": 1, "keypoints": named}]))
    found = [hand.joints_uv for _, hand in read_keypoints(Path("hands"))]
    np.testing.assert_allclose(found, tables[..., :2] * (tables[..., 2:] > 0), atol=1e-3)


def test_coco_wholebody_gives_each_valid_hand_of_a_person():
    hand = json.loads(coco(["a.png"]))["annotations"][0]["keypoints"]
    person = {"image_id": 0, "keypoints": [1] * 51, "lefthand_kpts": hand, "righthand_kpts": hand}
    flags = [(True, True), (False, True), (False, False)]
    people = [person | {"lefthand_valid": left, "righthand_valid": right} for left, right in flags]
    photo("hands/a.png")
    write("hands/coco_wholebody_val_v1.0.json", coco(["a.png"], annotations=people))
    splits, hands = zip(*read_keypoints(Path("hands")), strict=True)
    assert splits == ("val",) * 3
    for found in hands:
        assert_is_our_hand(found)
