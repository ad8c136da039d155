"""The rasteriser and the comparison of surfaces, against plain twins."""

import numpy as np
import pytest
import trimesh
from scipy import ndimage
from skimage.color import rgb2lab

from towerforge.meshes.mesh import Mesh, lab_of
from towerforge.meshes.raster import axis_views
from towerforge.meshes.surface import GRID, Surface, compare

pytestmark = pytest.mark.unit

BOX = trimesh.creation.box((1, 0.6, 0.4))
CONE = trimesh.creation.cone(0.4, 1, sections=9)


def mesh_of(*solids, color=(200, 40, 40)):
    triangles = np.concatenate([solid.triangles for solid in solids]).astype(np.float32)
    return Mesh(triangles, np.tile(np.uint8(color), (len(triangles), 1)))


def agreement(candidate, target):
    return compare(Surface.of(candidate), Surface.of(target))


def test_depth_is_that_of_rays_cast_at_each_triangle():
    triangles, side = np.random.default_rng(0).uniform(-0.6, 0.6, (12, 3, 3)).astype(np.float32), 16
    depth, faces = axis_views(triangles, side)
    corners = (triangles + 0.5) * side
    for axis, row, column in np.ndindex(3, side, side):
        flat = np.stack(
            [corners[..., (axis + 1) % 3], corners[..., (axis + 2) % 3], np.ones((12, 3))], axis=1
        )
        weights = np.linalg.solve(flat, [row + 0.5, column + 0.5, 1])
        hits = (weights * corners[..., axis]).sum(axis=1)[(weights >= 0).all(axis=1)]
        assert (faces[axis, 0, row, column] >= 0) == bool(len(hits))
        if len(hits):
            assert depth[axis, :, row, column] == pytest.approx([hits.min(), -hits.max()], abs=0.01)


def test_the_f_score_is_that_of_dilated_grids():
    grids = [np.zeros((GRID,) * 3, bool) for _ in range(2)]
    for grid, solid in zip(grids, (BOX, CONE), strict=True):
        grid[*Surface.of(mesh_of(solid)).voxels.T] = True
    near = [ndimage.binary_dilation(grid, np.ones((3, 3, 3))) for grid in grids]
    precision, recall = near[1][grids[0]].mean(), near[0][grids[1]].mean()
    assert 0.1 < precision < 0.9
    expected = 2 * precision * recall / (precision + recall)
    assert agreement(mesh_of(BOX), mesh_of(CONE)).f_score == pytest.approx(expected)


def test_position_scale_and_interior_faces_do_not_count():
    moved = BOX.copy().apply_scale(300).apply_translation((5000, -20, 7))
    stuffed = mesh_of(moved, trimesh.creation.icosphere(1, 50).apply_translation((5000, -20, 7)))
    assert agreement(stuffed, mesh_of(BOX)) == pytest.approx((1, 0, 1, 0, 1), abs=1e-3)


def test_colour_is_compared_apart_from_shape():
    red, pink = (200, 40, 40), (220, 90, 90)
    found = agreement(mesh_of(BOX, color=pink), mesh_of(BOX, color=red))
    distance = np.linalg.norm(rgb2lab(np.uint8([red])) - rgb2lab(np.uint8([pink])))
    assert (found.f_score, found.color_error) == pytest.approx((1, distance), abs=0.1)
    assert lab_of(np.uint8([[0, 0, 0], [255, 255, 255]])) == pytest.approx(
        np.array([[0, 0, 0], [100, 0, 0]]), abs=0.05
    )


@pytest.mark.parametrize("count", [0, 2])
def test_a_mesh_without_area_matches_nothing(count):
    nothing = Mesh(np.ones((count, 3, 3), np.float32), np.zeros((count, 3), np.uint8))
    assert agreement(nothing, mesh_of(BOX)).f_score == 0
