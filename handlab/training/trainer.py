"""`handlab fit`, `validate` and `test`: LightningCLI with this project's defaults."""

import logging
import os
import sys
import warnings
from argparse import ArgumentError
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal

import yaml
from jsonargparse import Namespace, get_loader, set_loader
from lightning import LightningDataModule, Trainer
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from lightning.pytorch.loggers import CSVLogger, Logger, WandbLogger
from lightning.pytorch.utilities.exceptions import MisconfigurationException
from lightning.pytorch.utilities.model_helpers import is_overridden

from datamodules.base import SplitDataModule
from handlab.errors import InputError
from handlab.methods.base import Phase
from handlab.methods.stored import read_stored
from handlab.training.callbacks import SafeCheckpointIO, TrainingBar, last_checkpoint_callbacks
from handlab.training.compilation import Compilation
from handlab.training.configs import read_layers
from handlab.training.devices import OwnDropout, WholeBatchNormalisation
from handlab.training.evaluation import EVALUATIONS
from handlab.training.hardware import fastest_safe_precision, process_count, reuse_freed_memory, usable_accelerator
from handlab.training.recording_check import check_recording
from handlab.training.scored_weights import ADVICE, weights_of_the_run
from handlab.training.wandb_logging import import_wandb
from handlab.yaml_files import check_limits

_EXAMPLES = {
    "fit": "handlab fit --config experiments/dsf/pretrain.yaml --trainer.max_steps 100",
    "validate": "handlab validate --config experiments/dsf/pretrain.yaml --model.weights runs/dsf-pretrain",
    "test": "handlab test --config experiments/dsf/test.yaml --model.weights runs/dsf-finetune",
}
Check = Literal["settings", "files", "model"]
_ONLY_PRINT = {"-h", "--help", "--print_config"}
_MOVED_SINCE_FORMAT_1 = "handlab.runs.timed.", "handlab.training.callbacks."  # in the config.yaml of `adapt`
_load_yaml = get_loader("yaml")
_HARMLESS_WARNINGS = (
    "LightningCLI's args parameter is intended",  # the command line reaches it through our own parser
    ".*does not have many workers",  # samples are rendered or cropped on the training device
    ".*LeafSpec.*is deprecated",  # Lightning's own use of torch
    ".*is not supported by the model summary",
    ".*uses `DistributedSampler` internally",  # our metrics drop the repeats that it adds
    ".*pin_memory.*no accelerator",
    "Total length of `list` across ranks is zero",  # a dataset with no validation split
    "The number of training batches .* is smaller than the logging",  # steps are counted across epochs
    "Be aware that when using `ckpt_path`, callbacks used",  # format 1 had a checkpoint callback of its own
    "The dirpath has changed from",  # each attempt has its own folder
    "Detected call of `lr_scheduler.step\\(\\)` before",  # a GAN's schedules run on while one of its parts rests
    ".*WeightAveraging callback with a model that overrides the configure_model",  # nothing is sharded
    "Found .* module.* in eval mode at the start of training",  # frozen networks that a phase consults
)


class TrainerCLI(LightningCLI):
    """Each run gets a new folder, `default_root_dir/version_N`, for its config, logs and weights."""

    def __init__(self, arguments: list[str], validate_after_fit: bool = False) -> None:
        self._validate_after_fit = validate_after_fit
        # A mistake raises ArgumentError, where the parser would print pages of usage and exit.
        parsers = {
            verb: {"epilog": f"example: {example}", "exit_on_error": False} for verb, example in _EXAMPLES.items()
        }
        super().__init__(
            Phase,
            LightningDataModule,
            subclass_mode_model=True,
            subclass_mode_data=True,
            seed_everything_default=0,
            trainer_defaults={
                "default_root_dir": "runs",
                "num_sanity_val_steps": 0,
                "enable_model_summary": False,
            },
            auto_configure_optimizers=False,
            parser_kwargs={"prog": "handlab", "exit_on_error": False, **parsers},
            args=arguments,
        )

    @staticmethod
    def subcommands() -> dict[str, set[str]]:
        return {verb: skipped for verb, skipped in LightningCLI.subcommands().items() if verb in _EXAMPLES}

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_argument("--checkpoint_seconds", type=float, default=60, help="Time between checkpoints.")
        parser.add_argument(
            "--compile",
            type=bool | None,
            help="torch.compile the convolutions. By default, for long trainings on one GPU.",
        )
        parser.add_argument("--wandb", type=str | None, help="Also log to this Weights & Biases project.")
        parser.add_argument(
            "--dataset", type=str | None, help="Take the config's settings for this dataset, from its datasets.yaml."
        )

    def _parse_ckpt_path(self) -> None:
        """Settings come from the config and the command line alone, never from a checkpoint."""

    def before_instantiate_classes(self) -> None:
        settings = self._get(self.config, "model").get("init_args", {})
        self._scored = self._get(self.config, "ckpt_path") or settings.get("weights")
        if self.subcommand != "fit" and "weights" in settings and not self._scored:
            raise InputError(f"No weights are given, so this would score an untrained network. {ADVICE}")

    def instantiate_classes(self) -> None:
        with _refusals_unwrapped():
            super().instantiate_classes()
        check_recording(self.datamodule)
        if self.trainer.strategy.root_device.type == "cpu":
            reuse_freed_memory()

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        settings = self._get(self.config_init, "trainer")
        accelerator, plugins = (
            usable_accelerator(settings.accelerator),
            [SafeCheckpointIO(), *as_list(settings.plugins)],
        )
        callbacks = [*(kind(self._scored) for kind in EVALUATIONS), *as_list(settings.callbacks)]
        if process_count(accelerator, settings.devices, settings.num_nodes) > 1:
            plugins.append(WholeBatchNormalisation())
            callbacks.append(OwnDropout())
            kwargs["sync_batchnorm"] = False
            if settings.strategy == "auto":
                kwargs["strategy"] = "ddp_find_unused_parameters_true"  # a loss that is switched off can idle a branch
        callbacks.append(Compilation(self._get(self.config, "compile")))
        if settings.enable_checkpointing is not False:
            callbacks += last_checkpoint_callbacks(self._get(self.config, "checkpoint_seconds"))
        if settings.enable_progress_bar is not False and not any(isinstance(c, ProgressBar) for c in callbacks):
            callbacks.append(TrainingBar())
        return super().instantiate_trainer(
            accelerator=accelerator,
            precision=settings.precision or fastest_safe_precision(accelerator),
            logger=self._loggers(settings),
            plugins=plugins,
            callbacks=callbacks,
            **kwargs,
        )

    def _loggers(self, settings: Any) -> list[Logger]:
        """The first one names the run's folder."""
        root = Path(settings.default_root_dir)
        loggers = [CSVLogger(root, name="", flush_logs_every_n_steps=1), *as_list(settings.logger)]
        if project := self._get(self.config, "wandb"):
            import_wandb()
            root.mkdir(parents=True, exist_ok=True)
            config = {name: value for name, value in self.config[self.subcommand].items() if name != "config"}
            loggers.append(WandbLogger(root.name, root, project=project, job_type=self.subcommand, config=config))
        return loggers

    def before_fit(self) -> None:
        if not is_overridden("training_step", self.model):
            raise InputError(f"{type(self.model).__name__} only scores. Use `handlab test` with this config.")

    def before_test(self) -> None:
        """One method may start from another's weights, under a head that is new."""
        if (
            self._scored
            and hasattr(self.model, "network")
            and (method := read_stored(self._scored).method) != self.model.network.method
        ):
            raise InputError(
                f"{self._scored} holds a {method}, and this scores a {self.model.network.method}. {ADVICE}"
            )

    before_validate = before_test

    def after_fit(self) -> None:
        if self._validate_after_fit:
            self.trainer.validate(self.model, datamodule=self.datamodule, verbose=False)


class _CheckOnly(TrainerCLI):
    """Goes as far towards a run as `depth` says, and runs nothing."""

    def __init__(self, arguments: list[str], depth: Check) -> None:
        self._depth = depth
        super().__init__(arguments)

    def instantiate_classes(self) -> None:
        if self._depth == "settings":
            return
        if isinstance(data := self.built("data"), SplitDataModule):
            data.check_files("test" if self.subcommand == "test" else "train")
        model = self._get(self.config, "model")
        if self._depth == "model":
            self.built("model")
        else:
            resolve_name(model.class_path).check_settings(model.as_dict().get("init_args", {}))

    def built(self, group: str) -> Any:
        with _refusals_unwrapped():
            settings = Namespace({group: self._get(self.config, group)})
            return self._parser(self.subcommand).instantiate_classes(settings)[group]

    def _set_seed(self) -> None:
        pass

    def _run_subcommand(self, subcommand: str) -> None:
        pass


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None or isinstance(value, bool) else [value]


def _load_within_limits(text: str) -> Any:
    """For the files that a config names in turn, which only jsonargparse opens."""
    try:
        check_limits(text)
    except InputError as error:
        raise yaml.YAMLError(str(error)) from None
    return _load_yaml(text.replace(*_MOVED_SINCE_FORMAT_1))


def _set_up() -> None:
    set_loader("yaml", _load_within_limits, (yaml.YAMLError,))
    for message in _HARMLESS_WARNINGS:
        warnings.filterwarnings("ignore", message)
    os.environ.setdefault("JSONARGPARSE_DEPRECATION_WARNINGS", "off")  # about Lightning's calls, for a version we bar
    logging.getLogger("lightning.pytorch.utilities.rank_zero").addFilter(_is_not_an_advertisement)


def _is_not_an_advertisement(record: logging.LogRecord) -> bool:
    return "Tip:" not in record.getMessage()


@contextmanager
def _refusals_unwrapped() -> Iterator[None]:
    try:
        yield
    except ValueError as error:  # a constructor refused its settings, and the parser may have wrapped that
        raise InputError(str(error.__cause__ if isinstance(error.__cause__, InputError) else error)) from None


@contextmanager
def _mistakes_as_input_errors(advice: str) -> Iterator[None]:
    try:
        yield
    except (ArgumentError, MisconfigurationException) as error:
        raise InputError(f"{error}\n{advice}") from None


def check_arguments(arguments: list[str], what: str, depth: Check = "files") -> None:
    """Raise what running these would raise for a wrong setting, for a missing file too, or on building the model."""
    _set_up()
    with _mistakes_as_input_errors(f"That is in {what}."):
        _CheckOnly(arguments, depth)


def built(arguments: list[str], group: Literal["data", "model"]) -> Any:
    """That part alone, to be measured. A model's backbone is not downloaded."""
    _set_up()
    with _mistakes_as_input_errors(""):
        command = _CheckOnly(arguments, "settings")
        if "backbone_weights" in (settings := command.config[arguments[0]].model.get("init_args", {})):
            settings["backbone_weights"] = "random"
        part = command.built(group)
        if group == "model" and is_overridden("configure_model", part):  # its network takes its joints from its data
            part.trainer = Trainer(accelerator="cpu", logger=False, enable_checkpointing=False)
            part.trainer.datamodule = command.built("data")
            part.configure_model()
        return part


def run_trainer(arguments: list[str], validate_after_fit: bool = False) -> TrainerCLI:
    _set_up()
    verb, layers = arguments[0], read_layers(arguments[1:])
    words = [word for layer in layers for word in layer.words]
    if verb != "fit" and not _ONLY_PRINT & {word.partition("=")[0] for word in words}:
        words += [f"--model.weights={weights}"] if (weights := weights_of_the_run(layers)) else []
    try:
        with _mistakes_as_input_errors(f"See handlab {verb} --help."):
            return TrainerCLI([verb, *words], validate_after_fit)
    finally:
        if "wandb" in sys.modules:  # or the next stage in this process would log into this one's run
            sys.modules["wandb"].finish()
