"""timm's ImageNet networks, by name."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import timm
from timm.models import PretrainedCfg
from torch import nn

from handlab.errors import InputError
from handlab.nn.depthwise import with_fast_depthwise


def imagenet_network(name: str, weights: str, option: str, **settings: Any) -> nn.Module:
    """`weights` is `imagenet`, which is fetched once from Hugging Face, `random`, or a file. `option` sets it."""
    _require_known(name)
    if weights not in ("imagenet", "random") and not Path(weights).is_file():
        raise InputError(f"{option} is {weights!r}, which is neither imagenet, random nor a file.")
    overlay = {} if weights in ("imagenet", "random") else {"file": weights}
    logging.getLogger("timm.models._builder").setLevel(logging.ERROR)  # it lists the classifier's tensors as unused
    try:
        if overlay and settings:  # a part of a network is loaded leniently, and would accept another's file
            timm.create_model(name, pretrained=True, pretrained_cfg_overlay=overlay)
        network = timm.create_model(name, pretrained=weights != "random", pretrained_cfg_overlay=overlay, **settings)
    except Exception as error:  # the hub, the network and a foreign file each have their own
        if weights == "random" or isinstance(error, AssertionError | TypeError):
            raise InputError(f"timm cannot build {name} with {settings}. Choose another backbone.") from error
        raise InputError(
            f"The weights of {name} cannot be had ({type(error).__name__}). Set {option} to a file of them from "
            f"https://huggingface.co/timm/{name}, or to random."
        ) from error
    return with_fast_depthwise(network)


def input_statistics(name: str) -> tuple[Sequence[float], Sequence[float]]:
    """The mean and deviation of each colour that the network's weights expect. Not all are ImageNet's."""
    _require_known(name)
    try:
        config = timm.get_pretrained_cfg(name) or PretrainedCfg()
    except RuntimeError as error:
        raise InputError(
            f"timm has no such weights as {name!r}. `timm.list_pretrained()` gives their names."
        ) from error
    return config.mean, config.std


def _require_known(name: str) -> None:
    if not timm.is_model(name):
        raise InputError(f"timm has no network {name!r}. `timm.list_models()` gives their names.")
