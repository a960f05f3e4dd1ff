"""`Network`, the base that stores a method's network and builds it again."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar, Self

from torch import nn

from handlab.errors import InputError, naming
from handlab.methods.stored import FORMAT, StoredNetwork, read_stored

NETWORKS: dict[str, type["Network"]] = {}


class Network(nn.Module):
    """A subclass names its architecture's dataclass as `sizes`. Weights know it by `method`, its name by default."""

    method: ClassVar[str]
    sizes: ClassVar[type]

    def __init_subclass__(cls) -> None:
        cls.method = vars(cls).get("method", cls.__name__)
        if NETWORKS.get(cls.method, cls).__module__ != cls.__module__:
            raise InputError(f"{NETWORKS[cls.method].__module__} already has a network {cls.method}. Set `method`.")
        NETWORKS[cls.method] = cls

    def __init__(self, architecture: Any) -> None:
        super().__init__()
        self.architecture = architecture

    def metadata(self) -> dict[str, Any]:
        """Plain data, beside the sizes, that is needed to rebuild, feed or understand it."""
        return {}

    @classmethod
    def rebuilt(cls, architecture: Any, stored: StoredNetwork) -> Self:
        """With its `metadata` restored, and not yet its tensors."""
        return cls(architecture)

    def stored(self) -> StoredNetwork:
        description = {"format": FORMAT, "method": self.method, "architecture": asdict(self.architecture)}
        return StoredNetwork(description | self.metadata(), self.state_dict())

    @classmethod
    def from_stored(cls, stored: StoredNetwork) -> Self:
        if stored.method != cls.method:
            raise InputError(f"These weights are for the method {stored.method}, not {cls.method}.")
        try:
            network = cls.rebuilt(cls.sizes(**stored.description["architecture"]), stored)
            network.load_state_dict(stored.tensors)
        except (KeyError, TypeError, RuntimeError) as error:
            cause = str(error).partition("\n")[0].rstrip(":. ")
            raise InputError(
                f"These weights are not a whole {cls.method}, or need a later handlab ({cause})."
            ) from error
        return network

    @classmethod
    def load(cls, weights: str | Path, architecture: Any = None) -> Self:
        """From a weights file, a checkpoint or a run folder, which must have this `architecture` if one is given."""
        stored = read_stored(weights)
        with naming(weights):
            network = cls.from_stored(stored)
        if architecture not in (None, network.architecture):
            raise InputError(f"{weights} has another architecture than --model.network. Set that to null.")
        return network
