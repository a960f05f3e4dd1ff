"""Runs stages. Under DDP every rank walks the same list, and the first one writes."""

import time
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from datamodules.catalogue import dataset_of, is_simulated
from datamodules.gestures.depth import DHGDepthDataModule, GestureDepthDataModule, SHRECDepthDataModule
from handlab.errors import InputError
from handlab.outputs.records import provenance, write_record
from handlab.recipes.code import Checksums, SourceCode
from handlab.recipes.jobs import Job
from handlab.recipes.ranks import is_first_rank
from handlab.recipes.stages import RECORD_NAME, Stage
from handlab.recipes.store import StageStore
from handlab.training.configs import DATA_CLASS, Settings
from handlab.training.devices import WholeBatchNormalisation
from handlab.training.hardware import process_count
from handlab.training.trainer import Check, as_list, check_arguments, run_trainer
from handlab.workflows.regeneration import regenerate

_SKELETONS_NAME = "skeletons"
_HARDWARE = {"accelerator": "auto", "devices": "auto", "num_nodes": 1}


def prepared(stages: Sequence[Stage], store: StageStore, validate: bool, is_one_process: bool) -> list[Job]:
    """Check the unfinished stages, and note that the user has accepted the finished ones' changed code."""
    # No stage can finish before every rank has joined it, so all ranks arrive at the same list.
    check_stages(due := [stage for stage in stages if not stage.is_finished])
    for stage in stages:
        if stage.needs_a_choice and stage.is_finished and is_first_rank():
            store.record_origin(stage, _code_behind(stage, store.code))
    # All the code is read now, as it was imported, since it may be edited while the stages run.
    devices = _devices(stages) if is_one_process else {}
    return [
        Job(replace(stage, settings=stage.settings | devices), _code_behind(stage, store.code), validate)
        for stage in due
    ]


def has_ranks(stages: Sequence[Stage]) -> bool:
    """Whether several processes will share each stage."""
    return any(process_count(*_hardware(stage)) > 1 for stage in stages)


def _hardware(stage: Stage) -> list[Any]:
    return [stage.settings.get(f"trainer.{name}", default) for name, default in _HARDWARE.items()]


def check_stages(stages: Sequence[Stage], settings_only: bool = False) -> None:
    """Refuse a misspelt setting or a missing file now, not after hours of earlier stages."""
    unseeded = {str(stage.settings | {"seed_everything": 0} | dict.fromkeys(stage.sources)): stage for stage in stages}
    for stage in unseeded.values():
        advice = f"the {stage.name} stage. In a recipe, --set STAGE:KEY=VALUE changes one stage alone"
        if stage.verb == "regenerate":
            data = _depth_data(stage)
            if not settings_only:
                data.require_depth(data.splits.all_trials)
            continue
        # Regenerated data is not there yet, so the dataset that it is made from stands in.
        own_root = {name: value for name, value in stage.settings.items() if name == "data.root"}
        can_be_built = not any(setting.startswith("model.") for setting in stage.sources)
        depth: Check = "settings" if settings_only else "model" if can_be_built and len(stages) > 1 else "files"
        check_arguments(stage.arguments(**own_root), advice, depth)


def _code_behind(stage: Stage, code: SourceCode) -> Checksums:
    if stage.verb == "regenerate":
        return code.behind([regenerate.__module__])
    classes = [stage.settings.get(name) for name in ("model.class_path", DATA_CLASS)]
    callbacks = as_list(stage.settings.get("trainer.callbacks"))
    classes += [entry.get("class_path") if isinstance(entry, dict) else entry for entry in callbacks]
    paths = [path for path in map(str, classes) if "." in path and not path.startswith("lightning.")]
    modules = [resolve_name(path).__module__ for path in paths] + [WholeBatchNormalisation.__module__]
    return code.behind(modules) | code.of([run_trainer.__module__])


def _devices(stages: Sequence[Stage]) -> Settings:
    """Those of the stage that asks for most. Processes that one stage has started take part in every later one."""
    trainers = [_hardware(stage) for stage in stages if stage.verb != "regenerate"]
    if all(hardware == trainers[0] for hardware in trainers):
        return {}
    _, devices, nodes = widest = max(trainers, key=lambda hardware: process_count(*hardware))
    if is_first_rank() and any(process_count(*hardware) != process_count(*widest) for hardware in trainers):
        print(
            f"Every stage runs on {process_count(*widest)} processes. That changes neither its batches nor its steps."
        )
    return {"trainer.devices": devices, "trainer.num_nodes": nodes}


def run_stage(stage: Stage, validate: bool = False) -> None:
    """Run or resume a stage. Its record, written last, is what marks it as finished."""
    if stage.verb == "regenerate":
        _regenerate(stage)
    else:
        _train_or_test(stage, validate)


def _train_or_test(stage: Stage, validate: bool) -> None:
    resume = [f"--ckpt_path={checkpoint}"] if (checkpoint := stage.last_checkpoint) else []
    # A stage that resumes at its very end takes no step, so it would have no scores.
    command = run_trainer([*stage.arguments(), *resume], validate_after_fit=validate or bool(resume))
    trainer, root = command.trainer, getattr(command.datamodule, "root", None)
    attempt = Path(str(trainer.log_dir)).name
    if trainer.is_global_zero:
        scores = {name: float(value) for name, value in trainer.callback_metrics.items()}
        used = {"devices": trainer.world_size, "precision": trainer.precision}
        used |= command.model.training_facts() if stage.verb == "fit" else {}
        _finish(stage, root, scores, attempt=attempt, **used, method=command.model.protocol())
    trainer.strategy.barrier()


def _regenerate(stage: Stage) -> None:
    if is_first_rank():
        data, weights = _depth_data(stage), stage.full_settings.get("model.weights")
        scores = regenerate(data, weights, stage.folder / _SKELETONS_NAME)
        _finish(stage, data.root, scores, attempt=_SKELETONS_NAME, devices=1, precision="32-true")
    while not stage.is_finished:  # a barrier would time out, and there may be no process group yet
        time.sleep(0.2)


def _depth_data(stage: Stage) -> GestureDepthDataModule:
    """The class is looked up among ours, so a config can make this import or call nothing else."""
    if misspelt := get_close_matches("model.weights", stage.settings.keys() - {"model.weights"}, cutoff=0.85):
        raise InputError(f"The {stage.name} stage has no setting {misspelt[0]}. Its only one for the model is weights.")
    settings = {name.removeprefix("data."): value for name, value in stage.settings.items() if name.startswith("data.")}
    kinds, path = (
        {kind.__name__: kind for kind in (SHRECDepthDataModule, DHGDepthDataModule)},
        settings.pop("class_path", ""),
    )
    if not dataset_of(str(path)) or (kind := kinds.get(path.rpartition(".")[2])) is None:
        raise InputError(
            f"The {stage.name} stage regenerates skeletons, so its data is {' or '.join(kinds)}, not {path}."
        )
    try:
        return kind(**settings)
    except TypeError as error:
        raise InputError(f"The {stage.name} stage has a wrong setting of its data: {error}.") from None


def _finish(stage: Stage, root: Path | None, scores: dict[str, float], **metadata: Any) -> None:
    record = {
        "verb": stage.verb,
        "seed": stage.settings.get("seed_everything", 0),
        "weights_from": stage.parent and stage.parent.folder.name,
        "uses": {setting: helper.folder.name for setting, helper in stage.helpers.items()},
        **metadata,
        "data": "rendered" if root is None else "simulated" if is_simulated(root) else "real",
        "scores": scores,
    }
    write_record(stage.folder / RECORD_NAME, record | provenance())
