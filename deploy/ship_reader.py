"""Makes the reader of a finished run the one that is shipped: `ship_reader.py RUN`."""

import shutil
import sys
from pathlib import Path

from towerforge_trainer.reading.weights import SHIPPED
from towerforge_trainer.runs import checkpoints
from towerforge_trainer.runs.progress import Progress


def main(run: Path) -> None:
    checkpoint = checkpoints.load_latest(run / "checkpoints")
    if checkpoint is None or checkpoint.settings.task != "read":
        sys.exit(f"{run} holds no reader")
    weights = {name: tensor for name, tensor in checkpoint.tensors.items() if name.startswith("policy.")}
    progress = Progress(
        phase="report", warm_start=checkpoint.progress.warm_start, proxy=checkpoint.progress.proxy
    )
    shutil.rmtree(SHIPPED, ignore_errors=True)
    checkpoints.save(
        SHIPPED / "checkpoints", checkpoint._replace(tensors=weights, progress=progress, memories=())
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
