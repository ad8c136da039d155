"""Programs as people and models write them, against the same page in plain Chromium."""

import re

import numpy as np
import pytest

from tests.support import corpus
from tests.support.gltf import errors_in
from tests.support.plain_chromium import plain_chromium

SIZE = 128, 96


def each(examples):
    return pytest.mark.parametrize("example", examples, ids=lambda example: example.name)


@pytest.fixture(scope="module")
def screenshot(client):
    backend = client.render(["new Level()"], size=16)[0].backend.partition(":")[0]
    with plain_chromium(backend) as take:
        yield take


@pytest.fixture(scope="module")
def thorough(client):
    """With these outputs, a snippet is drawn in its own frame, and a level in a sandbox."""
    options = {"size": SIZE, "outputs": ["ids", "glb"], "capture": "window"}
    return {example.name: corpus.render(client, example, **options) for example in corpus.GOOD}


def test_the_examples_are_many():
    assert len(corpus.GOOD) >= 60


@each(corpus.GOOD)
def test_a_program_matches_plain_chromium(client, screenshot, thorough, example):
    render, (view,) = corpus.render(client, example, size=SIZE), thorough[example.name].views
    framed = example.form == "snippet" and not re.search(r"Camera|camera\.position", example.source)
    camera = {"place": view.camera_to_world.ravel().tolist(), "projection": view.projection.ravel().tolist()}
    expected = screenshot(example, SIZE, camera if framed else None)

    assert render.form == example.form
    assert (expected != expected[0, 0]).any(axis=-1).mean() > 0.01, "the example shows next to nothing"
    for pixels in (render.pixels, view.pixels):
        assert (np.abs(pixels.astype(int) - expected).max(axis=-1) > 2).mean() <= 0.001
    assert view.ids.any() != ("depthWrite: false" in example.source)


@each(corpus.BROKEN)
def test_a_broken_program_names_its_line(client, example):
    line = next((number for number, text in enumerate(example.source.split("\n"), 1) if "HERE" in text), 0)
    for source in (example.source, "\ufeff" + example.source.replace("\n", "\r\n")):
        error = corpus.render(client, example._replace(source=source), size=32).error
        assert (error.kind, error.line) == (example.notes["kind"], line)
        assert example.notes["says"] in error.message


def test_every_glb_passes_the_khronos_validator(thorough, tmp_path):
    files = [tmp_path / f"{name}.glb" for name in thorough]
    for file, render in zip(files, thorough.values(), strict=True):
        file.write_bytes(render.glb)
    assert dict(zip(thorough, errors_in(files), strict=True)) == {name: [] for name in thorough}
