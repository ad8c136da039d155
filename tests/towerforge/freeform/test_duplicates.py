import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from scipy.spatial.transform import Rotation

from towerforge.freeform import frozen
from towerforge.freeform.duplicates import Signature, groups_of, held_out
from towerforge.meshes.mesh import Mesh

BLANK = np.zeros((32, 32, 3), np.uint8)


def compressed(image):
    image.save(file := io.BytesIO(), "JPEG", quality=60)
    return Image.open(file)


def test_a_picture_stays_with_its_copies_and_apart_from_other_pictures(client):
    changes = [
        lambda image: image,
        compressed,
        ImageOps.mirror,
        lambda image: image.resize((150, 150)),
        lambda image: Image.merge("RGB", image.split()[::-1]),
        lambda image: ImageOps.expand(image, (10, 40, 90, 0), image.getpixel((0, 0))),
    ]
    renders = client.render([task.target for task in list(frozen.tasks().values())[4:10]])
    signatures = {
        f"{n}/{m}": Signature.of(np.asarray(change(Image.fromarray(render.pixels))), None)
        for m, change in enumerate(changes)
        for n, render in enumerate(renders)
    }
    assert list(groups_of(signatures)) == [[f"{n}/{m}" for m in range(len(changes))] for n in range(6)]


@pytest.mark.unit
def test_an_edited_program_and_a_turned_model_stay_with_their_originals():
    first, second = (frozen.tasks()[f"scene-grade3-0{n}"].target for n in range(2))
    edited = "// Seen from behind.\n" + first.replace(
        "camera.position.set(", "camera.position.set(-"
    ).replace("\n", "\n  ")
    one, other = np.random.default_rng(0).random((2, 60, 3, 3), np.float32)
    turned = 7 * one @ Rotation.from_euler("y", 1).as_matrix() + 2
    sources = [first, second, edited, *(Mesh(each, BLANK[0]) for each in (one, other, turned)), None, None]
    groups = groups_of({str(n): Signature.of(BLANK, source) for n, source in enumerate(sources)})
    assert list(groups) == [["0", "2"], ["1"], ["3", "5"], ["4"], ["6"], ["7"]]


@pytest.mark.unit
def test_a_chain_is_one_group_in_any_order():
    angles = np.random.default_rng(0).permutation(np.r_[np.linspace(0, 1, 300), np.linspace(2.5, 4, 300)])
    outline = Signature.of(BLANK, None).outline
    groups = groups_of({str(a): Signature(outline, np.array([np.cos(a), np.sin(a)])) for a in angles})
    assert sorted({float(name) > 2 for name in group} == {True} for group in groups) == [False, True]


@pytest.mark.unit
@given(st.lists(st.integers(1, 9), min_size=1, max_size=30), st.floats(0, 1), st.integers(0, 9))
def test_a_split_takes_whole_groups_and_as_many_as_fit(sizes, share, seed):
    groups = [[f"{n}/{m}" for m in range(size)] for n, size in enumerate(sizes)]
    chosen, wanted = held_out(groups, share, seed), share * sum(sizes)
    assert all(chosen >= set(group) or chosen.isdisjoint(group) for group in groups)
    assert len(chosen) < wanted + 1 and (share == 1) == (len(chosen) == sum(sizes))
    assert all(len(chosen) + len(group) > wanted - 1e-6 for group in groups if group[0] not in chosen)
