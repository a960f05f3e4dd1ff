import json
import os
import re
import shutil
import statistics
from pathlib import Path

import pytest
import yaml

from handlab import load
from handlab.cli.main import main
from handlab.methods.dsf.pretrain import DSFPretrain
from handlab.outputs.ownership import claimed
from handlab.recipes import report
from handlab.recipes.plan import Request, plan_rows, stages_to_visit
from handlab.recipes.schema import load_recipe, shipped_recipes
from handlab.recipes.store import StageStore
from handlab.training.configs import EXPERIMENTS
from tests.helpers import finished_stages, read_json

SMOKE = ("reproduce", "dsf", "--scale", "smoke", "--out", "out")
SOME_ROWS = ("--rows", "Synth", "Synth-MultiView", "Control", "Synth-SelfSup")


@pytest.fixture(scope="module")
def _finished(tmp_path_factory):
    out = tmp_path_factory.mktemp("smoke")
    assert main([*SMOKE[:-1], str(out), *SOME_ROWS]) == 0
    return out


@pytest.fixture
def out(_finished):
    """A private copy of a finished smoke run. That it still counts as finished shows that runs can move."""
    return Path(shutil.copytree(_finished, "out"))


def figure(row, out="out"):
    return next(found for found in read_json(f"{out}/results.json")["rows"] if found["row"] == row)


def pending(plan):
    return sorted(re.findall(r"to run +(\w+)-", plan))


def own_recipe(**changes):
    folder = Path(shutil.copytree(EXPERIMENTS / "dsf", "mine"))
    recipe = yaml.safe_load((folder / "recipe.yaml").read_text())
    (folder / "recipe.yaml").write_text(
        yaml.safe_dump(recipe | {"scales": {"smoke": {}, "paper": {}}, "claims": []} | changes)
    )
    return ("reproduce", "mine", *SMOKE[2:])


def one_table(*rows):
    return [{"name": "X", "caption": "Ours", "columns": {"PWE": "test/pwe_caje_mm"}, "rows": list(rows)}]


def test_results_stand_beside_the_published_ones_and_say_what_they_are(out):
    results, ours = read_json(out / "results.json"), figure("Synth-SelfSup")
    assert (results["format"], results["recipe"], results["scale"]) == (1, "dsf", "smoke")
    assert (ours["table"], ours["metric"], ours["published"], ours["std"], ours["simulated"]) == (
        "III",
        "PWE",
        14.10,
        None,
        True,
    )
    expected = {
        "joints": "nyu11",
        "frames": 15,
        "frames_left_out": 0,
        "seeds": [0],
        "alignment": "none",
        "partial": False,
        "hand_model": "open hand",
        "poses": ["procedural prior"],
        "trained_on_test_frames": False,
        "devices": 1,
        "batch_size": 4,
        "cube_mm": 250,
        "earlier_code": False,
    }
    assert expected.items() <= ours["protocol"].items()
    for name in ("results.md", "report.html"):
        text = (out / name).read_text()
        assert text.count("Measured on simulated data") == 3  # the claims, and two tables
        assert text.count("Smoke scale") == len(results["captions"]) + 1
        assert f"{ours['value']:.2f}" in text
        assert "Hand model: open hand, where the paper has MANO." in text
        assert "Poses: procedural prior, where the paper has BigHand." in text
        assert "Centres: detector, where the paper has V2V-PoseNet." in text
    assert ours["protocol"]["precision"] in ("bf16-mixed", "16-mixed", "32-true")
    assert "/stages/finetune-" in ours["protocol"]["weights"]


def test_the_page_is_self_contained(out):
    links = re.findall(r'<(?!a )\w+ [^>]*(?:src|href)="([^"]*)"', (out / "report.html").read_text())  # what it loads
    assert len(links) > 20
    assert all(link.startswith("data:") for link in links)


def test_rows_share_stages_and_each_stage_says_how_it_was_made(out):
    assert sorted(name.partition("-")[0] for name in finished_stages(out)) == [
        "control",
        "finetune",
        *["pretrain"] * 2,
        *["test"] * 4,
    ]
    folder = next(out.glob("stages/finetune-*"))
    record = read_json(folder / "stage.json")
    assert (out / "stages" / record["weights_from"]).is_dir()
    assert {"seed", "commit"} <= record.keys()
    assert "torch" in record["versions"]
    assert (
        yaml.safe_load((folder / "version_0/config.yaml").read_text())["model"]["init_args"]["self_supervised"]["m2p"]
        == 100
    )


def test_written_predictions_score_what_was_reported(out, handlab_ok):
    folder = next(out.glob("stages/test-*"))
    files = [folder / "version_0/mpe_view2.txt", "--truth", folder / "version_0/truth_view2.txt"]
    scores = json.loads(handlab_ok("score", *files, "--dataset", "nyu", "--joints", "dsf", "--json"))
    assert scores["aje_mm"] == pytest.approx(
        read_json(folder / "stage.json")["scores"]["test/mpe_aje_mm_view2"], abs=1e-3
    )


def test_repeating_the_command_runs_nothing(out, handlab_ok):
    before = finished_stages(out)
    handlab_ok(*SMOKE, *SOME_ROWS, "--set", "data.workers=2", "trainer.enable_progress_bar=false")
    assert finished_stages(out) == before


def test_a_changed_config_or_dataset_redoes_just_what_follows_from_it(out, handlab_ok):
    assert pending(handlab_ok(*SMOKE, *SOME_ROWS, "--dry-run")) == []
    assert pending(handlab_ok(*SMOKE, *SOME_ROWS, "--dry-run", "--set", "finetune:model.self_supervised.m2p=0")) == [
        "finetune",
        "test",
    ]
    os.utime(out / "data/nyu/train/depth_1_0000001.png")
    assert pending(handlab_ok(*SMOKE, *SOME_ROWS, "--dry-run")) == ["finetune", *["test"] * 4]


def test_a_dry_run_writes_nothing(handlab_ok):
    assert len(pending(handlab_ok(*SMOKE, "--dry-run", "--rows", "i/synth", "--seeds", "2"))) == 4
    assert "(needs nyu)" in handlab_ok("reproduce", "dsf", "--dry-run")
    assert not list(Path().iterdir())


def test_seeds_give_a_mean_and_a_spread(out, handlab_ok):
    before = finished_stages(out)
    first = figure("Synth")["value"]
    handlab_ok(*SMOKE, "--rows", "Synth", "--seeds", "2")
    (new,) = (name for name in finished_stages(out).keys() - before.keys() if name.startswith("test"))
    values = [first, read_json(out / "stages" / new / "stage.json")["scores"]["test/pwe_caje_mm"]]
    assert (figure("Synth")["value"], figure("Synth")["std"]) == pytest.approx(
        (statistics.mean(values), statistics.stdev(values))
    )
    assert figure("Synth")["std"] > 0
    assert figure("Control")["protocol"]["seeds"] == [0]
    handlab_ok(*SMOKE, *SOME_ROWS)
    assert figure("Synth")["protocol"]["seeds"] == [0, 1]


def test_a_row_of_yaml_with_folds_and_too_few_seeds_is_partial(handlab_ok, nyu_root):
    stages = {
        "pretrain": {"config": "pretrain.yaml"},
        "test": {"config": "test.yaml", "verb": "test", "data": "nyu", "set": {"data.cube_mm": "$fold"}},
    }
    name = "<script>alert('$x$')</script> | *a*"
    row = {"name": name, "stages": ["pretrain", "test"], "folds": [240, 260]}
    handlab_ok(
        *own_recipe(stages=stages, tables=one_table(row), scales={"smoke": {"seeds": 3}}),
        "--seeds",
        "1",
        "--data",
        f"nyu={nyu_root}",
    )
    assert len(finished_stages("out")) == 3
    assert figure(name)["std"] > 0
    assert "partial: 2 of 6" in Path("out/results.md").read_text()
    assert "<script" not in Path("out/report.html").read_text()
    assert r"\</script\> \| \*a\*" in Path("out/results.md").read_text()


def test_available_lists_the_rows_that_lack_data(handlab_ok, handlab_fails):
    stages = {"a": {"config": "smoke/pretrain.yaml"}, "b": {"config": "test.yaml", "verb": "test", "data": "nyu"}}
    stages["a"]["set"] = {
        "model.class_path": "handlab.methods.dsf.pretrain.DSFPretrain",
        "data.class_path": "datamodules.RenderedHandsDataModule",
    }
    tables = one_table({"name": "Renders", "stages": ["a"]}, {"name": "Real", "stages": ["a", "b"]})
    tables[0]["columns"] = {"PWE": "val/pwe_aje_mm"}
    command = (*own_recipe(stages=stages, tables=tables), "--scale", "paper", "--seeds", "1")
    assert "The dataset nyu is not in" in handlab_fails(*command)
    assert not finished_stages("out")
    assert "Not run: X/Real needs nyu" in handlab_ok(*command, "--available")
    assert (figure("Real")["value"], figure("Real")["protocol"]) == (None, {"not_run": "needs nyu"})
    assert figure("Renders")["value"] > 0
    assert figure("Renders")["simulated"]


def test_without_data_it_says_how_to_get_it_and_how_to_try_anyway(handlab_fails):
    error = handlab_fails("reproduce", "dsf")
    assert "https://" in error
    assert "make reproduce-dsf SCALE=smoke" in error
    assert not list(Path().iterdir())


def test_simulated_data_never_stands_in_unasked(handlab_fails, nyu_root, monkeypatch):
    monkeypatch.setenv("HANDLAB_DATA", str(nyu_root.parent))
    assert "holds simulated data" in handlab_fails("reproduce", "dsf", "--scale", "laptop")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--rows", "IX"], "matches no table or row"),
        (["--data", "icvl=x"], "dsf uses nyu"),
        (["--data", "nyu=x"], "not in x"),
        (["--mano", "absent.pkl"], "absent.pkl does not exist"),
        (["--set", "pretrain:model.weights=absent"], "absent does not exist"),
        (["--set", "finetune:model.wieghts=1", "--dry-run"], "wieghts"),
        (["--seeds", "1000000000"], "from 1 to 100"),
        (["--set", "tune:model.x=1"], "names the stage tune"),
        (["--set", "model.self_supervised.m2p=0"], "STAGE:KEY=VALUE"),
        (["--set", "finetune:model.self_supervised.m2q=0"], "m2q"),
    ],
)
def test_mistakes_are_reported_before_any_training(handlab_fails, nyu_root, options, message):
    assert message in handlab_fails(*SMOKE, "--data", f"nyu={nyu_root}", *options)
    assert not Path("out/stages").exists()


def test_missing_frames_are_reported_before_any_training(handlab_fails, nyu_root):
    Path(shutil.copytree(nyu_root, "nyu"), "test/depth_3_0000002.png").unlink()
    assert "depth_3_0000002.png" in handlab_fails(*SMOKE, "--data", "nyu=nyu")
    assert not Path("out/stages").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tables": one_table({"name": "A", "stages": ["nothing"]})}, "must list stages"),
        ({"tables": one_table({"name": "A", "stages": ["test"], "publshed": {}})}, "tables.0.rows.0.publshed"),
        ({"tables": one_table({"name": "A", "stages": ["test"], "published": {"MPE": 1}})}, "column"),
        (
            {
                "stages": {"a": {"config": "test.yaml", "uses": {"model.task": ["a"]}}},
                "tables": one_table({"name": "A", "stages": ["a"]}),
            },
            "uses itself",
        ),
        ({"scales": {"smoke": {"set": {"tune": {}}}}}, "settings for tune"),
    ],
)
def test_a_faulty_recipe_is_refused(handlab_fails, changes, message):
    assert message in handlab_fails(*own_recipe(**changes))


def test_a_loss_that_is_not_finite_stops_the_run_and_names_the_term(out, handlab_fails):
    before = finished_stages(out)
    assert "the loss term d2m is not finite" in handlab_fails(
        *SMOKE, *SOME_ROWS, "--set", "finetune:model.self_supervised.d2m=.inf"
    )
    assert finished_stages(out) == before


def test_a_second_command_is_kept_out_of_the_folder(out, handlab_fails):
    with claimed(out, "predict"):
        assert "Another handlab command" in handlab_fails(*SMOKE)


def test_stages_that_died_just_before_their_record_keep_their_weights_and_scores(out, handlab_ok):
    records = {path: read_json(path)["scores"] for path in out.glob("stages/*/stage.json")}
    for path in [*records, *out.glob("stages/*/*/weights.safetensors")]:
        path.unlink()
    handlab_ok(*SMOKE, *SOME_ROWS)
    for path, scores in records.items():
        expected = {name: value for name, value in scores.items() if not name.startswith("train/")}
        assert read_json(path)["scores"] == pytest.approx(expected)


def test_a_mano_file_reaches_every_stage_and_the_estimator(handlab_ok, nyu_root, samples):
    mano = samples / "oracles/fake_mano_layout.pkl"
    handlab_ok(*SMOKE, "--data", f"nyu={nyu_root}", "--rows", "Synth-SelfSup", "--mano", mano)
    assert figure("Synth-SelfSup")["protocol"]["hand_model"] == "MANO"
    assert load(next(Path("out").glob("stages/finetune-*"))).network.hand.faces.shape == (1554, 3)


@pytest.mark.parametrize("step", [5, 8, 9], ids=["mid-epoch", "at an epoch's end", "after it"])
def test_resumed_pretraining_ends_where_an_unbroken_run_does(handlab_ok, handlab_fails, monkeypatch, nyu_root, step):
    options = ["--rows", "Synth", "--data", f"nyu={nyu_root}", "--set", "trainer.max_epochs=2", "checkpoint_seconds=0"]
    handlab_ok(*SMOKE[:-1], "unbroken", *options)
    original = DSFPretrain.training_step

    def until_the_disk_fills(module, *arguments):
        if module.global_step == step:
            raise OSError("No space left on device")
        return original(module, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(DSFPretrain, "training_step", until_the_disk_fills)
        assert "No space left" in handlab_fails(*SMOKE, *options)
    assert "Resuming" in handlab_ok(*SMOKE, *options)
    assert figure("Synth")["value"] == pytest.approx(figure("Synth", "unbroken")["value"], abs=1e-4)


def test_a_changed_translator_redoes_the_stages_that_use_it():
    def plan(*overrides):
        request = Request(
            load_recipe("dsf"), "smoke", Path("out"), rows=["III/SelfSup", "Control"], overrides=dict(overrides)
        )
        return {
            stage.folder.name
            for stage in stages_to_visit(request, plan_rows(request, {"nyu": Path("nyu")}, StageStore(request.out)))
        }

    changed = plan(("translator:model.losses.cycle", 1)) - plan()
    assert sorted(name.partition("-")[0] for name in changed) == ["finetune", "pretrain", "test", "translator"]


@pytest.mark.slow
@pytest.mark.parametrize("recipe", shipped_recipes())
def test_every_row_of_every_recipe_has_a_figure(handlab_ok, recipe):
    handlab_ok("reproduce", recipe, *SMOKE[2:])
    rows = read_json("out/results.json")["rows"]
    assert {(row["row"], row["metric"]) for row in rows if row["value"] is None} <= {("Tracker", "Distance (mm)")}
    assert not any(row["protocol"]["partial"] for row in rows)
    assert {row["row"] for row in rows if row["protocol"]["trained_on_test_frames"]} == {
        row["row"] for row in rows if row["row"].endswith("-Test")
    }
    captions = {"dsf": "Translated renders", "depth-gan": "Error by pitch (msra21)", "gesture": "over 28 classes"}
    captions |= {"dpn": "of the tight box", "nsrm": "of the tight box", "tripose": "Root-relative error of each joint"}
    captions["detector"] = "False proposals accepted"
    assert captions[recipe] in Path("out/report.html").read_text()


def test_a_users_own_photos_take_panoptics_place_and_are_not_compared_with_the_paper(handlab_ok, panoptic_root):
    shutil.copytree(panoptic_root / "imgs", "mine/imgs")
    records = read_json(panoptic_root / "hands_v143_14817.json")["root"]
    images = [{"id": number, "file_name": record["img_paths"]} for number, record in enumerate(records)]
    hands = [{"image_id": number, "keypoints": record["joint_self"]} for number, record in enumerate(records)]
    Path("mine/hands.json").write_text(json.dumps({"images": images, "annotations": hands}))
    handlab_ok("reproduce", "dpn", *SMOKE[2:], "--data", "keypoints=mine", "--rows", "DPN")
    found = figure("DPN")
    assert (found["published"], found["simulated"], found["protocol"]["data"]) == (None, False, "keypoints")
    assert found["protocol"]["checkpoint"] == "epoch 1, by validation pck_0.10"
    assert "OCPM" not in Path("out/results.md").read_text()


def test_a_dry_run_checks_the_settings_of_rows_that_lack_their_data(handlab_fails):
    assert "m2q" in handlab_fails("reproduce", "dsf", "--dry-run", "--set", "finetune:model.self_supervised.m2q=0")


@pytest.mark.parametrize(("weights", "message"), [("absent.pth", "does not exist"), ("foreign.pth", "cannot be had")])
def test_a_later_stages_feature_weights_are_checked_before_any_training(handlab_fails, nyu_root, weights, message):
    Path("foreign.pth").write_text("not weights")
    command = ("reproduce", "depth-gan", *SMOKE[2:], "--rows", "1", "--data", f"nyu={nyu_root}")
    assert message in handlab_fails(*command, "--set", f"styled:model.style_transfer.weights={weights}")
    assert not Path("out/stages").exists()


def test_a_table_says_how_many_test_frames_were_not_scored(out, handlab_ok):
    printed = handlab_ok(
        *SMOKE, "--rows", "Synth", "--set", "test:trainer.limit_test_batches=3", "test:data.batch_size=4"
    )
    assert "3 of the 15 test frames were not scored." in printed


def test_a_tables_charts_are_of_the_views_that_its_figures_are(handlab_ok, nyu_root, monkeypatch):
    pages = []
    monkeypatch.setattr(report, "render_page", lambda _, sections, **__: pages.append(sections) or "")
    monkeypatch.setattr(report, "bar_chart", lambda _, heights, __: statistics.mean(heights["A"]))
    (views,) = one_table({"name": "A", "stages": ["pretrain", "test"]})
    first = views | {"name": "Y", "columns": {"PWE": "test/pwe_aje_mm"}}
    handlab_ok(*own_recipe(tables=[views, first]), "--data", f"nyu={nyu_root}")
    titles = ("Error of each joint, PWE, all views (nyu11)", "Error of each joint, PWE, view 1 (nyu11)")
    for section, title, row in zip(pages[0], titles, read_json("out/results.json")["rows"], strict=True):
        bars = {name: mean for name, mean in section["charts"].items() if name.startswith("Error of each joint")}
        assert bars == {title: pytest.approx(row["value"], abs=1e-3)}


def test_a_regenerate_stage_builds_nothing_but_gesture_depth(handlab_fails):
    stages = {"a": {"config": "run.yaml", "verb": "regenerate"}}
    command = own_recipe(stages=stages, tables=one_table({"name": "A", "stages": ["a"]}))
    Path("mine/run.yaml").write_text("data: {class_path: subprocess.run, init_args: {args: [touch, ran]}}")
    assert "not subprocess.run" in handlab_fails(*command)
    assert not Path("ran").exists()


def test_stages_that_each_use_the_last_one_twice_are_planned_once_each():
    stages = {"s0": {"config": "pretrain.yaml"}}
    for n in range(1, 40):
        stages[f"s{n}"] = stages["s0"] | {"uses": {"model.task": [f"s{n - 1}"], "model.translator": [f"s{n - 1}"]}}
    own_recipe(stages=stages, tables=one_table({"name": "A", "stages": ["s39"]}))
    request = Request(load_recipe("mine"), "smoke", Path("out"))
    assert len(stages_to_visit(request, plan_rows(request, {}, StageStore(request.out)))) == 40


@pytest.mark.parametrize("name", ["results.json", "results.md", "report.html", "stages/notes.txt"])
def test_someones_file_stops_the_command_before_it_trains(handlab_fails, name):
    (path := Path("out", name)).parent.mkdir(parents=True)
    path.write_text("{}")
    assert "Move it, or choose another --out" in handlab_fails(*SMOKE)
    assert [found for found in Path("out").rglob("*") if found.is_file()] == [path]


def test_another_recipes_report_is_not_replaced(out, handlab_fails):
    shutil.copytree(EXPERIMENTS / "dsf", "copy/dsf")
    for recipe in ("dpn", "copy/dsf"):
        assert "results.json is from `handlab reproduce dsf`" in handlab_fails("reproduce", recipe, *SMOKE[2:])
