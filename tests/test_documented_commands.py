"""Runs the docs' commands in order, as a reader would, on simulated data and with the least work that each allows."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from handlab.cli.main import main
from handlab.training.configs import shipped_or_own
from tests.helpers import REPOSITORY, read_json

# Later pages use what earlier ones have trained.
FIRST = ["README.md", "docs/experiments.md", "docs/rgb-hands.md", "docs/tripose.md"]
PAGES = list(dict.fromkeys([*(REPOSITORY / name for name in FIRST), *sorted(REPOSITORY.glob("docs/*.md"))]))
PAGES = [page for page in PAGES if not page.name.startswith("own-")]  # which are run from the wheel
BRIEFLY = ["--trainer.max_steps=1", "--trainer.limit_val_batches=1", "--data.batch_size=2"]


def commands_in(page):
    for line in re.findall(r"^(?:handlab |make reproduce-).*", page.read_text(encoding="utf-8"), re.M):
        if line.startswith("make"):
            line = subprocess.check_output(
                line.replace("make", "make -sn", 1), shell=True, cwd=REPOSITORY, text=True
            ).splitlines()[-1]
        yield [word.replace("/data/", "data/") for word in shlex.split(line, comments=True)[1:]]


def shortened(words):
    verb = words[0]
    if verb in ("fit", "test"):
        config = shipped_or_own(words[2])
        overlay = config.parent / "smoke" / config.name
        rest = [word for word in words[3:] if "laptop" not in word and word != "--config"]
        return [*words[:3], *[f"--config={overlay}"] * overlay.is_file(), *rest, *BRIEFLY * (verb == "fit")]
    if words[:2] == ["data", "simulate"]:
        shutil.rmtree(words[3], ignore_errors=True)  # several pages make the same one
        return [*words[:4], "--frames=1", *["--test-frames=1"] * (words[2] in ("nyu", "mpii", "humaneva"))]
    if verb == "adapt":
        shutil.rmtree(words[-1], ignore_errors=True)
    extras = {
        "reproduce": ["--dry-run"],  # every row is run by a test of its own
        "adapt": ["--minutes=0.001"],
        "predict": ["--overwrite"],
        "export": ["--overwrite"],
    }
    return words + extras.get(verb, [])


def lay_out_a_readers_files(roots):
    for name, root in roots.items():
        shutil.copytree(root, f"data/{name}")
    for arguments in ("bighand --frames 4", "depth-folder recording --frames 13"):
        assert main(["data", "simulate", *arguments.split()]) == 0
    assert main(["predict", "recording", "--camera", "kinect2", "--fast", "--no-overlay", "--out", "labels"]) == 0
    shutil.copytree("recording", "labelled")
    shutil.copy("labels/joints.csv", "labelled")
    records = read_json("data/panoptic/hands_v143_14817.json")["root"]
    images = [{"id": number, "file_name": record["img_paths"]} for number, record in enumerate(records)]
    hands = [{"image_id": number, "keypoints": record["joint_self"]} for number, record in enumerate(records)]
    for folder in ("data/my-hands", "hand-keypoints", "photos"):
        shutil.copytree("data/panoptic/imgs", folder)
        Path(folder, "hands.json").write_text(json.dumps({"images": images, "annotations": hands}))
    shutil.copy(next(Path("data/humaneva").rglob("*.avi")), "walk.mp4")
    shutil.copy(next(Path("data/shrec").rglob("skeletons_world.txt")), ".")
    for name in ("poses.txt", "predictions.txt", "nyu_test_groundtruth_label.txt"):
        np.savetxt(name, np.random.default_rng(0).normal([300, 200, 700] * 14, 20, (2, 42)))
    for config in ("generator", "joint"):
        assert main(shortened(["fit", "--config", f"experiments/depth-gan/{config}.yaml"])) == 0


@pytest.mark.slow
def test_every_command_works(request, handlab_ok):
    names = ("nyu", "icvl", "shrec", "panoptic", "mpii", "humaneva")
    lay_out_a_readers_files({name: request.getfixturevalue(f"{name}_root") for name in names})
    # Sweeps start a process for each trial, or need an account. They have tests of their own.
    commands = [words for page in PAGES for words in commands_in(page) if words[0] != "sweep"]
    assert len(commands) > 50
    for words in commands:
        handlab_ok(*shortened(words))
