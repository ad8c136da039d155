"""Reading a model with the files beside it."""

import base64
import shutil

import pytest

from tests.support.gltf import json_of, textured_triangle
from towerforge import InputError, limits, load_model
from towerforge.media.gltf import self_contained

pytestmark = pytest.mark.unit


@pytest.mark.parametrize(
    ("uri", "file"),
    [
        ("Textures/my%20r%C3%A9d.png", "Textures/my réd.png"),
        ("Textures/my%20red.png", "Textures/my%20red.png"),
        (".\\Textures\\red.png", None),
        ("textures/RED.PNG", None),
        ("../Textures/shared.png", "../Textures/shared.png"),
    ],
)
def test_a_texture_is_found_however_it_is_named(tmp_path, uri, file):
    folder = tmp_path / "pack"
    expected = load_model(textured_triangle(folder))
    if file:
        (folder / file).parent.mkdir(exist_ok=True)
        shutil.copy(folder / "Textures/red.png", folder / file)
    assert load_model(textured_triangle(folder, uri)) == expected
    embedded = json_of(expected)["images"][0]["uri"].partition(",")[2]
    assert base64.b64decode(embedded) == (folder / "Textures/red.png").read_bytes()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_text_as_windows_saves_it_and_a_loaded_model_give_the_same(tmp_path, encoding):
    expected = load_model(path := textured_triangle(tmp_path))
    path.write_text(path.read_text(), encoding, newline="\r\n")
    (again := tmp_path / "again.glb").write_bytes(expected)
    assert load_model(path) == load_model(again) == self_contained(expected) == expected


@pytest.mark.parametrize(
    ("uri", "message"),
    [
        ("Textures/blue.png", "its texture 'Textures/blue.png': there is no such file"),
        ("x" * 5000, "no such file"),
        ("a\0b", "no such file"),
        ("triangle.bin", "not a picture"),
        ("../private.png", "only files in the model's folder"),
        ("%2e%2e%5Cprivate.png", "only files in the model's folder"),
        ("../Textures/../private.png", "only files in the model's folder"),
        ("{}/private.png", "only files in the model's folder"),
        ("file://{}/private.png", "only files in the model's folder"),
        ("https://example.invalid/red.png", "only files in the model's folder"),
        ("\\\\example.invalid\\red.png", "only files in the model's folder"),
        ("link.png", "a link that leads out"),
    ],
    ids=lambda value: value[:20],
)
def test_a_texture_that_is_missing_or_elsewhere_is_named(tmp_path, uri, message):
    path = textured_triangle(tmp_path / "pack", uri.format(tmp_path))
    shutil.copy(path.parent / "Textures/red.png", tmp_path / "private.png")
    (path.parent / "link.png").symlink_to(tmp_path / "private.png")
    with pytest.raises(InputError, match=message):
        load_model(path)


def test_what_is_no_whole_model_is_refused(tmp_path):
    glb = load_model(path := textured_triangle(tmp_path))
    for data, message in [
        (glb[:-9], "cut off"),
        (glb[:9], "damaged"),
        (b"glTF\1" + glb[5:], "glTF 1"),
        (b"", "not a GLB or glTF model: the file is empty"),
        (b"[]", "not a GLB or glTF model"),
        (b'{"asset": {}, "images": [{"uri": 1}]}', "damaged"),
        (path.read_bytes(), "needs the buffer 'triangle.bin'"),
        (glb.ljust(limits.MAX_MODEL_BYTES + 1), "larger than the limit"),
    ]:
        with pytest.raises(InputError, match=message):
            self_contained(data)
