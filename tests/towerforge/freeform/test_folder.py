import json

import numpy as np
import pytest

from tests.support.freeform import BOX, folder_of
from towerforge import InputError
from towerforge.freeform import Task, load_tasks
from towerforge.freeform.folder import TaskFolder
from towerforge.media.pictures import encode_png

pytestmark = pytest.mark.unit

PNG = encode_png(np.zeros((8, 16, 3), np.uint8))


def test_previews_textures_and_notes_are_not_tasks(tmp_path):
    model = json.dumps({"asset": {"version": "2.0"}, "images": [{"uri": "wood.png"}]})
    files = {"Box.JS": BOX.replace("\n", "\r\n").encode("utf-16"), "box.png": PNG, "box.txt": "A box.\n"}
    files |= {"crate.gltf": model, "wood.png": PNG, "photo.v2.png": PNG, "README.md": "", "._box.js": b"\0"}
    tasks = load_tasks(folder_of(tmp_path, files | {"inner/ball.js": BOX, "node_modules/three.js": ""}))
    assert list(tasks) == ["Box", "crate", "photo.v2"]
    assert tasks["Box"] == Task("Box", BOX, "A box.")
    assert [task.shape(256) for task in tasks.values()] == [(256, 256), (256, 256), (256, 128)]
    assert TaskFolder(tmp_path, nested=True).keys() - tasks.keys() == {"inner-ball"}


def test_nested_folders_are_read_once_and_no_file_is_dropped_silently(tmp_path):
    files = {
        "a/b.js": BOX,
        "a-b.png": PNG,
        "data/dataset.json": "",
        "data/c.js": BOX,
        f"a/{'塔' * 82}.js": BOX,
    }
    folder = folder_of(tmp_path / "source", files | {"../linked/d.js": BOX})
    (folder / "a/loop").symlink_to(folder)
    (folder / "e").symlink_to(tmp_path / "linked")
    both, long, linked = tasks = TaskFolder(folder, nested=True)
    assert (both, len(long.encode()) <= 200, linked) == ("a-b", True, "e-d")
    with pytest.raises(InputError, match="would be the same task"):
        tasks[both]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.js": BOX, "a.html": BOX}, "would be the same task"),
        ({"a.js": b"// caf\xe9"}, "a.js: line 1: the byte 0xE9"),
        ({"a.png": "text"}, "a.png: not a picture"),
        ({"a.glb": b"glTF"}, "a.glb: the model is damaged"),
        ({"test/a.js": BOX}, "did you mean .*test"),
    ],
)
def test_a_bad_task_names_its_cause(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        load_tasks(folder_of(tmp_path, files))["a"]
