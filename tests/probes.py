"""Code that the tests put inside other processes."""

import os
import signal
import sys
from pathlib import Path

import torch
from lightning import Callback


class RankProbe(Callback):
    """Saves a checksum of what each rank fed its network, and the weights that it ended with."""

    def on_train_start(self, trainer, module):
        self.inputs, self.is_new_batch = [], False
        for layer in module.network.modules():
            layer.register_forward_pre_hook(self.note_first_input)

    def on_train_batch_start(self, *_):
        self.is_new_batch = True

    def note_first_input(self, layer, inputs):
        if self.is_new_batch and layer.training:
            self.inputs += inputs[0].flatten(1).float().sum(1).tolist()
            self.is_new_batch = False

    def on_train_end(self, trainer, module):
        seen = {
            "module": type(module).__name__,
            "precision": trainer.precision,
            "inputs": torch.tensor(self.inputs),
            "parameters": torch.nn.utils.parameters_to_vector(p.contiguous() for p in module.parameters()),
        }
        torch.save(seen, Path(trainer.default_root_dir) / f"rank{trainer.global_rank}.pt")


class StepProbe(Callback):
    """Saves the gradient of every step, and the running statistics that training ended with."""

    def on_train_start(self, trainer, module):
        self.gradients = []

    def on_before_optimizer_step(self, trainer, module, optimiser):
        parameters = (p for group in optimiser.param_groups for p in group["params"])
        self.gradients.append(torch.cat([(p * 0 if p.grad is None else p.grad).detach().flatten() for p in parameters]))

    def on_train_end(self, trainer, module):
        if trainer.is_global_zero:
            seen = {"module": type(module).__name__, "gradients": self.gradients, "state": module.network.state_dict()}
            torch.save(seen, Path(trainer.default_root_dir) / "steps.pt")


def die_on_call(owner, name, number, before=lambda *arguments: None):
    original, calls = getattr(owner, name), iter(range(1, 10**9))

    def replacement(*arguments, **options):
        if next(calls) == number:
            before(*arguments)
            os.kill(os.getpid(), signal.SIGKILL)
        return original(*arguments, **options)

    setattr(owner, name, replacement)


def write_half(_, file):
    file.write(b"PK\x03\x04 half a checkpoint")
    file.flush()


if __name__ == "__main__":
    from datamodules.depth import cache
    from handlab.cli.main import main
    from handlab.methods.dsf.finetune import DSFFinetune

    moment, *command = sys.argv[1:]
    if moment == "checkpoint":
        die_on_call(torch, "save", 4, write_half)
    elif moment == "cache":
        die_on_call(cache, "cut_patch", 3)
    else:
        die_on_call(DSFFinetune, "loss_terms", 4)
    sys.exit(main(command))
