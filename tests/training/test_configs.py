"""Every shipped config and sweep, through the real command line. A new one is covered by being there."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
import yaml
from hypothesis import given, strategies
from lightning.pytorch.accelerators import MPSAccelerator

from datamodules.catalogue import DATASETS
from handlab.cli.main import TRAINER_VERBS, VERBS, main
from handlab.methods.stored import read_stored
from handlab.recipes.schema import load_recipe, shipped_recipes
from handlab.recipes.sweeps import Sweep
from handlab.training.configs import EXPERIMENTS, as_arguments, flattened, merged, parse_value
from handlab.training.trainer import check_arguments, run_trainer
from handlab.yaml_files import read_yaml
from tests.helpers import DATA, read_csv, read_json

CONFIGS = sorted(path for path in EXPERIMENTS.glob("*/*.yaml") if "model.class_path" in flattened(read_yaml(path)))
LAYERS = [[path] for path in CONFIGS] + [
    [p.parents[1] / p.name, p] for p in sorted(EXPERIMENTS.glob("*/laptop/*.yaml"))
]
TEST_CONFIGS = {
    r.folder / s.config for r in map(load_recipe, shipped_recipes()) for s in r.stages.values() if s.verb == "test"
}
BRIEF = {
    "data.batch_size": 2,
    "trainer.max_steps": 1,
    "trainer.log_every_n_steps": 1,
    "trainer.enable_checkpointing": False,
}
BRIEF |= {"trainer.limit_val_batches": 2, "trainer.limit_test_batches": 2, "trainer.val_check_interval": 1}
SIMULATED = {name: {"frames": 5, "test_frames": 2} for name in ("nyu", "mpii", "humaneva")} | {
    "panoptic": {"frames": 20}
}
SMOKE_PRETRAINING = ["--config=experiments/dsf/pretrain.yaml", "--config=experiments/dsf/smoke/pretrain.yaml"]
REQUIRED = {"depth-folder": {"data.camera": "kinect2", "data.hand": "right"}}


@pytest.fixture(scope="module")
def run_config(tmp_path_factory):
    """Runs a config for one step, after any config whose output it starts from, and returns its run folder."""
    home, by_output = (
        tmp_path_factory.mktemp("configs"),
        {flattened(read_yaml(p))["trainer.default_root_dir"]: p for p in CONFIGS},
    )

    def run(*paths):
        out = home / "-".join(paths[-1].relative_to(EXPERIMENTS).parts)
        if out.exists():
            return out
        settings, changes = merged(*map(read_yaml, paths)), BRIEF | {"trainer.default_root_dir": str(out)}
        if source := by_output.get(settings.get("model.weights")):
            is_resized = len(paths) > 1 and source.parent.name == "tripose"  # so both must have the laptop's sizes
            changes["model.weights"] = str(run(source, *[source.parent / "laptop" / source.name] * is_resized))
        if paths[0].parent.name == "detector":
            changes["model.staging.poses"] = 16  # only to save seconds
        elif ".dsf." in settings["model.class_path"]:
            changes["model.synthesis.poses"] = 16  # only to save seconds
        if paths[0].name == "joint.yaml":
            changes["model.style_transfer.weights"] = "random"  # the tests use no network
        if paths[0].parent.name in ("dpn", "nsrm", "tripose") and paths[0] not in TEST_CONFIGS:
            changes["model.backbone_weights"] = "random"
            changes["model.network.crop_size"] = 64  # only to save seconds
        if paths[0].name == "label.yaml":
            changes |= flattened(read_yaml(paths[0].parent / "smoke/label.yaml"))
        for dataset in DATASETS.values():
            if settings["data.class_path"].replace("Triples", "").endswith(f".{dataset.datamodule}"):
                if not (home / dataset.name).exists():
                    dataset.simulate(home / dataset.name, **SIMULATED.get(dataset.name, {"frames": 5}))
                changes |= {"data.root": str(home / dataset.name), **REQUIRED.get(dataset.name, {})}
        verb = "test" if paths[0] in TEST_CONFIGS else "fit"
        assert main([verb, *(f"--config={path}" for path in paths), *as_arguments(changes)]) == 0
        return out

    return run


@pytest.mark.parametrize("paths", LAYERS, ids=lambda paths: str(paths[-1].relative_to(EXPERIMENTS)))
def test_config_runs(run_config, paths):
    folder = run_config(*paths) / "version_0"
    logged = {name for row in read_csv(folder / "metrics.csv") for name, value in row.items() if value}
    assert (folder / "config.yaml").is_file()
    if paths[0] in TEST_CONFIGS:
        assert any(name.startswith("test/") for name in logged)
    else:
        assert "train/loss" in logged
        assert (folder / "weights.safetensors").is_file()


@pytest.mark.parametrize("dataset", ["nyu", "icvl", "msra"])
@pytest.mark.parametrize(
    ("training", "testing", "score"),
    [
        ("dsf/finetune", "dsf/test", "mpe_aje_mm"),
        ("dsf/awr", "dsf/test-awr", "aje_mm"),
        ("depth-gan/resnet-hand", "depth-gan/test", "aje_mm"),
    ],
    ids=["DSF", "AWR", "ResNet-Hand"],
)
def test_a_method_runs_on_any_benchmark_by_its_data_alone(
    handlab_ok, request, tiny_weights, training, testing, score, dataset
):
    data = [
        f"--data=datamodules.{DATASETS[dataset].datamodule}",
        f"--data.root={request.getfixturevalue(f'{dataset}_root')}",
    ]
    configs = [f"--config=experiments/{name}.yaml" for name in (training, training.replace("/", "/smoke/"))]
    start = [f"--model.weights={tiny_weights}"] * (training == "dsf/finetune")
    handlab_ok("fit", *configs, *start, *data, "--trainer.default_root_dir=run")
    handlab_ok(
        "test", f"--config=experiments/{testing}.yaml", *data, "--model.weights=run", "--trainer.default_root_dir=test"
    )
    evaluation = read_json("test/version_0/evaluation.json")
    assert evaluation["protocol"]["data"] == dataset
    assert 0 < evaluation["scores"][f"test/{score}"] < 300


@pytest.mark.parametrize("path", sorted(EXPERIMENTS.glob("*/sweeps/*.yaml")), ids=lambda path: path.name)
def test_sweep_names_real_settings(path):
    sweep = Sweep(path)
    trials = sweep.trials(None, seed=0)
    assert len(trials) > 1
    settings = merged(sweep.base_settings(), trials[-1])
    check_arguments(["fit", *as_arguments(settings)], path.name, "settings")


def test_own_frames_keeps_rendering_what_the_packaged_weights_were_trained_on():
    packaged, own = (flattened(read_yaml(EXPERIMENTS / "dsf" / name)) for name in ("packaged.yaml", "own-frames.yaml"))
    assert {
        name: value for name, value in packaged.items() if ".synthesis." in name and ".poses" not in name
    }.items() <= own.items()


@given(
    strategies.none()
    | strategies.booleans()
    | strategies.floats(allow_nan=False)
    | strategies.lists(strategies.integers())
)
def test_a_value_survives_the_command_line(value):
    assert parse_value(as_arguments({"a": value})[0].removeprefix("--a=")) == value


def test_a_setting_has_one_name_however_it_is_written():
    nested = {"model": {"init_args": {"optimisation": {"lr": 1}, "network": {"stages": 2}}}}
    assert merged(nested, {"model.init_args.optimisation.lr": 2, "model.network": None}) == {
        "model.optimisation.lr": 2,
        "model.network": None,
    }


@pytest.mark.parametrize("verb", [*VERBS, *TRAINER_VERBS])
def test_help_has_an_example(verb, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([verb, "--help"])
    assert f"handlab {verb}" in " ".join(capsys.readouterr().out.partition("example:")[2].split())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--config=experiments/dsf/pretrain.yaml", "--model.synthesis.veiw=0"], "veiw"),
        (["--config=absent.yaml"], "absent.yaml"),
        (["--config=experiments/dsf/pretrain.yaml", "--data.batch_size=0"], "batch_size must be above 0"),
        (["--config=experiments/dsf/pretrain.yaml", "--model.synthesis.poses=0"], "poses must be above 0"),
        (["--config=experiments/dsf/pretrain.yaml", f"--ckpt_path={DATA}/format-1/last.ckpt"], "another network"),
        (["--config=experiments/dsf/pretrain.yaml", "--model.mano=absent.pkl"], "absent.pkl is not a usable MANO"),
        (["--config=experiments/dsf/pretrain.yaml", "--trainer.devices=0"], "devices"),
        (["--config=experiments/dsf/finetune.yaml"], "no weights at runs/dsf-pretrain"),
        (["--config=experiments/dsf/finetune.yaml", "--model.weights=packaged"], "Download it from"),
        (["--config=experiments/dsf/test.yaml", "--model.weights=packaged"], "only scores"),
        (["--config=experiments/dsf/own-frames.yaml"], "camera"),
    ],
)
def test_a_mistake_gets_one_short_message(handlab_fails, options, message):
    error = handlab_fails("fit", *options)
    assert message in error
    assert len(error.splitlines()) < 15


def test_a_run_can_be_validated_from_its_own_config_and_checkpoint(handlab_ok):
    handlab_ok("fit", *SMOKE_PRETRAINING, "--trainer.default_root_dir=run")
    handlab_ok("validate", "--config=run/version_0/config.yaml", "--ckpt_path=run/version_0/checkpoints/last.ckpt")
    first, second = (read_csv(Path(f"run/version_{n}/metrics.csv"))[-1] for n in (0, 1))
    assert float(second["val/pwe_aje_mm"]) == pytest.approx(float(first["val/pwe_aje_mm"]), abs=1e-4)


def printed_config(capsys, *options):
    with pytest.raises(SystemExit, match="0"):
        main(["fit", *options, "--print_config"])
    return flattened(yaml.safe_load(capsys.readouterr().out))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("awr.yaml", {"data.cube_mm": 300, "trainer.max_epochs": 40}),
        ("awr.yaml --data datamodules.MSRADataModule", {"data.cube_mm": 200, "trainer.max_epochs": 25}),
        ("awr.yaml --data=ICVLDataModule --data.cube_mm 180", {"data.cube_mm": 180}),
        (
            "finetune.yaml --trainer.max_epochs 3 --data.class_path datamodules.ICVLDataModule",
            {"model.synthesis.cube_mm": 200, "model.synthesis.distance_mm": [150, 600], "trainer.max_epochs": 3},
        ),
        ("pretrain.yaml --dataset icvl", {"model.synthesis.cube_mm": 200, "trainer.max_epochs": 8}),
    ],
)
def test_another_dataset_brings_its_cube_distances_and_schedule(capsys, options, expected):
    assert expected.items() <= printed_config(capsys, *f"--config experiments/dsf/{options}".split()).items()


@pytest.mark.parametrize("path", sorted(EXPERIMENTS.glob("*/datasets.yaml")), ids=lambda path: path.parent.name)
def test_every_config_that_reads_nyu_has_real_settings_for_the_other_benchmarks(path):
    recipe = load_recipe(path.parent.name)
    stages = {step.config: name for name, step in recipe.stages.items()}
    for dataset, by_config in read_yaml(path).items():
        assert by_config.keys() == stages.keys()
        for stage in stages.values():
            settings = recipe.settings(stage, "paper", dataset)
            assert "NYU" not in settings["data.class_path"]
            check_arguments(["fit", *as_arguments(settings)], stage, "settings")


def test_gradients_can_be_clipped_in_mixed_precision(handlab_ok):
    handlab_ok("fit", *SMOKE_PRETRAINING, "--trainer.gradient_clip_val=0.5", "--trainer.precision=bf16-mixed")
    assert Path("runs/dsf-pretrain/version_0/weights.safetensors").is_file()


def test_apple_silicon_trains_on_its_cpu(handlab_fails, monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(MPSAccelerator, "is_available", lambda: True)
    assert run_trainer(["fit", *SMOKE_PRETRAINING]).trainer.strategy.root_device.type == "cpu"
    assert "MPS lacks" in handlab_fails("fit", *SMOKE_PRETRAINING, "--trainer.accelerator=mps")


@pytest.mark.parametrize("group", ["model", "data", "trainer.callbacks", "trainer.logger", "trainer.strategy"])
@pytest.mark.parametrize("function", ["subprocess.run", "subprocess.Popen"])
def test_a_config_builds_only_the_kind_of_class_that_belongs_there(handlab_fails, group, function):
    entry = {"class_path": function, "dict_kwargs": {"args": ["touch", "ran"]}}
    Path("mine.yaml").write_text(yaml.safe_dump({group: entry}))
    assert "subclass" in handlab_fails("fit", *SMOKE_PRETRAINING, "--config=mine.yaml")
    assert not Path("ran").exists()


def test_a_package_that_hides_our_datamodules_is_named():
    Path("datamodules").mkdir()
    Path("datamodules/__init__.py").touch()
    done = subprocess.run([sys.executable, "-m", "handlab", "list"], capture_output=True, text=True)
    assert "hides handlab's own `datamodules`" in done.stderr
    assert "Traceback" not in done.stderr


def test_compiling_reaches_the_convolutions_and_changes_no_name_of_a_weight(handlab_ok, monkeypatch):
    graphs, compile_with = [], torch.compile
    monkeypatch.setattr(
        torch, "compile", lambda job: compile_with(job, backend=lambda graph, _: graphs.append(graph) or graph)
    )
    for choice in ("null", "true"):
        assert not graphs
        handlab_ok("fit", *SMOKE_PRETRAINING, f"--compile={choice}", f"--trainer.default_root_dir={choice}-run")
    assert any("conv2d" in graph.code for graph in graphs)
    torch.testing.assert_close(read_stored("true-run").tensors, read_stored("null-run").tensors)
