import shutil
from pathlib import Path
from typing import get_args

import matplotlib
import numpy as np
import pytest
from PIL import Image

from towerforge_trainer.tasks.map.scenes.art import Role


@pytest.fixture(scope="module")
def art_folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("art"), np.random.default_rng(0)
    for role in (role for role in get_args(Role) if role != "fonts"):
        (folder / role).mkdir()
        Image.fromarray(rng.integers(90, 255, (24, 20, 4), np.uint8)).save(folder / role / "one.png")
    (folder / "fonts").mkdir()
    shutil.copy(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), folder / "fonts")
    return folder
