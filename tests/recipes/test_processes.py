"""Several processes at once, and processes that are killed."""

import os
import signal
import socket
import subprocess
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

import pytest
import torch

import handlab.methods
from handlab.methods.base import Phase
from handlab.methods.heatmaps.phase import HeatmapPhase
from handlab.recipes.schema import load_recipe, shipped_recipes
from handlab.training.hardware import process_count
from tests.helpers import ENOUGH_ROWS, REPOSITORY, finished_stages, read_csv, read_json

TWO_PROCESSES = [
    "trainer.accelerator=cpu",
    "trainer.precision=bf16-mixed",
    "trainer.callbacks=[tests.probes.RankProbe]",
]
SELF_SUPERVISED = ["reproduce", "dsf", "--scale", "smoke", "--rows", "Synth-SelfSup", "--out", "out"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


def start(*arguments, **variables):
    local = {"PYTHONPATH": str(REPOSITORY), "OMP_NUM_THREADS": "1", "MASTER_ADDR": "127.0.0.1"}
    loopback = {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {}
    return subprocess.Popen([sys.executable, *map(str, arguments)], env=os.environ | local | loopback | variables)


def finish(*processes):
    try:
        return [process.wait(timeout=400) for process in processes]
    finally:
        for process in processes:
            process.kill()


def rank_pairs(out):
    folders = [path.parent for path in Path(out).rglob("rank0.pt")]
    return [[torch.load(folder / f"rank{rank}.pt") for rank in (0, 1)] for folder in folders]


def trainable_modules():
    modules = [import_module(found.name) for found in walk_packages(handlab.methods.__path__, "handlab.methods.")]
    classes = {value for module in modules for value in vars(module).values() if isinstance(value, type)}
    trained = [c for c in classes if issubclass(c, Phase) and c.training_step is not Phase.training_step]
    return sorted(
        c.__name__ for c in trained if "training_step" in vars(c) or not c.__subclasses__() if c is not HeatmapPhase
    )


@pytest.fixture(scope="module")
def under_torchrun(tmp_path_factory):
    """Runs every phase of a recipe at the smoke scale on two processes, in one launch, and returns its folder."""
    home = tmp_path_factory.mktemp("torchrun")

    @cache
    def run(recipe):
        launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
        command = ["reproduce", recipe, "--scale=smoke", f"--out={home / recipe}", *ENOUGH_ROWS.get(recipe, [])]
        overrides = ["--set", "trainer.devices=2", *TWO_PROCESSES]
        assert finish(start(*launcher, f"--master-port={free_port()}", "-m", "handlab", *command, *overrides)) == [0]
        return home / recipe

    return run


@pytest.mark.slow
@pytest.mark.parametrize("module", trainable_modules())
def test_ranks_see_different_samples_and_end_with_equal_weights(under_torchrun, module):
    pairs = [
        pair for name in shipped_recipes() for pair in rank_pairs(under_torchrun(name)) if pair[0]["module"] == module
    ]
    assert pairs, f"no recipe trains {module}"
    for first, second in pairs:
        assert first["precision"] == "bf16-mixed"
        assert torch.equal(first["parameters"], second["parameters"])
        inputs = torch.cat([first["inputs"], second["inputs"]])
        assert len(inputs.unique(dim=0)) == len(inputs)


def test_one_and_two_processes_agree_on_a_test_set_of_odd_size(under_torchrun, handlab_ok):
    stage = next(under_torchrun("dsf").glob("stages/test-seed*"))
    config = f"--config={stage}/version_0/config.yaml"
    handlab_ok("test", config, "--trainer.devices=1", "--trainer.default_root_dir=one")
    one, two = (read_json(Path(folder, "version_0/evaluation.json")) for folder in ("one", stage))
    assert read_json(stage / "stage.json")["devices"] == 2
    assert one["protocol"]["frames"] == two["protocol"]["frames"] == 15
    assert one["scores"] == pytest.approx(two["scores"], abs=1e-4)
    assert len((stage / "version_0/pwe_view1.txt").read_text().splitlines()) == 5


@pytest.mark.parametrize(
    ("devices", "nodes", "expected"),
    [(1, 1, 1), ("auto", 1, 1), (2, 1, 2), ("0,1", 1, 2), ([3], 1, 1), (3, 2, 6)],
)
def test_counting_processes(devices, nodes, expected):
    assert process_count("cpu", devices, nodes) == expected


@pytest.mark.slow
def test_lightning_starts_the_other_process_itself_and_a_branch_may_be_idle():
    idle_branch = [f"pretrain:model.supervised.{term}=0" for term in ("mesh", "shape", "scale")]
    command = ["-m", "handlab", *SELF_SUPERVISED, "--set", "trainer.devices=2", *TWO_PROCESSES, *idle_branch]
    assert finish(start(*command, MASTER_PORT=free_port())) == [0]
    assert [torch.equal(first["parameters"], second["parameters"]) for first, second in rank_pairs("out")] == [True] * 2


@pytest.mark.slow
def test_two_nodes_with_slurms_variables():
    command = ["-m", "handlab", *SELF_SUPERVISED, "--set", "trainer.devices=1", "trainer.num_nodes=2", *TWO_PROCESSES]
    job = {
        "SLURM_JOB_NAME": "test",
        "SLURM_NTASKS": "2",
        "SLURM_NNODES": "2",
        "SLURM_NTASKS_PER_NODE": "1",
        "SLURM_LOCALID": "0",
    }
    job["MASTER_PORT"] = free_port()
    assert finish(*(start(*command, **job, SLURM_PROCID=rank, SLURM_NODEID=rank) for rank in "01")) == [0, 0]
    assert [torch.equal(first["parameters"], second["parameters"]) for first, second in rank_pairs("out")] == [True] * 2
    assert Path("out/report.html").is_file()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("moment", "interrupted"), [("checkpoint", "pretrain"), ("cache", None), ("stage", "finetune")]
)
def test_a_killed_run_finishes_when_repeated(handlab_ok, moment, interrupted):
    command = [*SELF_SUPERVISED, "--set", "checkpoint_seconds=0"]
    assert finish(start("-m", "tests.probes", moment, *command)) == [-signal.SIGKILL]
    before = finished_stages("out")
    assert len(before) == (moment != "checkpoint")
    handlab_ok(*command)
    assert len(finished_stages("out")) == 3
    assert before.items() <= finished_stages("out").items()
    if interrupted:
        folder = next(Path("out").glob(f"stages/{interrupted}-*"))
        steps = [int(row["step"]) for row in read_csv(folder / "version_1/metrics.csv") if row["train/loss"]]
        assert steps[0] > 0
        assert steps[-1] == {"pretrain": 7, "finetune": 3}[interrupted]


def steps_by_stage(out):
    paths = sorted(Path(out).glob("stages/*/steps.pt"), key=lambda path: path.stat().st_mtime_ns)
    return [torch.load(path) for path in paths]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("recipe", "rows"),
    [
        ("dsf", ["III/SelfSup", "CyCADA", "CCSSL", "AWR (ResNet-18)"]),
        ("depth-gan", ["1"]),
        ("dpn", ["Tuned"]),
        ("gesture", ["SHREC Streams"]),
    ],
)
def test_two_processes_take_the_steps_that_one_does(recipe, rows):
    """Batches of five do not divide evenly. The weights hardly move, so that rounding errors do not grow."""
    changes = ["trainer.accelerator=cpu", "trainer.precision=32-true", "data.batch_size=5"]
    changes += ["trainer.callbacks=[tests.probes.StepProbe]", "model.optimisation.lr=1e-12"]
    if recipe == "depth-gan":
        changes += [f"model.{part}_optimisation.lr=1e-12" for part in ("generator", "critic")]
    changes += [
        f"{name}:model.network.dropout=0" for name in ("generator", "streams") if name in load_recipe(recipe).stages
    ]
    command = ["-m", "handlab", "reproduce", recipe, "--scale=smoke", "--rows", *rows, "--set", *changes]
    runs = [start(*command, f"trainer.devices={n}", f"--out={n}", MASTER_PORT=free_port()) for n in (1, 2)]
    assert finish(*runs) == [0, 0]
    assert steps_by_stage("1")
    for one, two in zip(steps_by_stage("1"), steps_by_stage("2"), strict=True):
        for alone, shared in zip(one["gradients"], two["gradients"], strict=True):
            assert (alone - shared).norm() <= 0.01 * alone.norm(), one["module"]
        torch.testing.assert_close(two["state"], one["state"], rtol=1e-3, atol=1e-4)
    protocols = [row["protocol"] for row in read_json("2/results.json")["rows"] if row["value"] is not None]
    assert {(protocol["devices"], protocol["batch_size"]) for protocol in protocols} == {(2, 5)}


@pytest.mark.slow
def test_a_stage_with_one_sample_a_step_and_one_device_runs_among_others_that_have_two():
    command = ["-m", "handlab", *SELF_SUPERVISED[:4], "--rows", "Synth-Consis", "--seeds=2", "--out=out", "--set"]
    changes = [
        "trainer.accelerator=cpu",
        "trainer.devices=2",
        "translator:trainer.devices=1",
        "translator:data.batch_size=1",
    ]
    assert finish(start(*command, *changes, MASTER_PORT=free_port())) == [0]
    assert len(finished_stages("out")) == 6
    assert [read_json(path)["batch_size"] for path in Path("out").glob("stages/translator-*/stage.json")] == [1, 1]
