"""Sets torch up for the policy."""

import torch

from towerforge.serving.devices import choose_device
from towerforge.settings.trainer import Trainer
from towerforge.system import usable_cores


def prepare(settings: Trainer, place: int = 0, sharers: int = 1) -> torch.device:
    """The device for one of `sharers` processes on this machine. They divide its cores and its GPUs."""
    torch.set_num_threads(settings.threads or min(max(1, usable_cores() // sharers), 8))
    name = settings.device
    if sharers > 1 and name in ("auto", "cuda") and torch.cuda.is_available():
        name = f"cuda:{place % torch.cuda.device_count()}"
    if (device := choose_device("trainer.device", name)).index is not None:
        torch.cuda.set_device(device)
    return device
