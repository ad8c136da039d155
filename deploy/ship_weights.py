"""Makes the network of a finished run the one that is shipped for its task: `ship_weights.py RUN`."""

import shutil
import sys
from pathlib import Path

from towerforge_trainer.tasks.level.reader import weights as view_weights
from towerforge_trainer.tasks.map import pipeline as map_reader
from towerforge_trainer.tasks.model import weights as model_weights
from towerforge_trainer.training import checkpoints
from towerforge_trainer.training.progress import Progress

_FOLDERS = {
    ("level", "reader"): view_weights.SHIPPED,
    ("map", "standard"): map_reader.SHIPPED,
    ("model", "standard"): model_weights.SHIPPED,
}


def main(run: Path) -> None:
    checkpoint = checkpoints.load_latest(run / "checkpoints")
    if (
        checkpoint is None
        or (folder := _FOLDERS.get((checkpoint.settings.task, checkpoint.settings.model.policy))) is None
    ):
        sys.exit(f"{run} holds no network of a kind that is shipped")
    # Matrices are nearly all of the file, and half precision halves it.
    weights = {
        name: tensor.half() if tensor.ndim > 1 else tensor
        for name, tensor in checkpoint.tensors.items()
        if name.startswith("policy.")
    }
    progress = Progress(
        phase="report", warm_start=checkpoint.progress.warm_start, proxy=checkpoint.progress.proxy
    )
    shutil.rmtree(folder, ignore_errors=True)
    checkpoints.save(
        folder / "checkpoints", checkpoint._replace(tensors=weights, progress=progress, replay=b"")
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
