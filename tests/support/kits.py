"""Kits with rules and models of their own."""

import json

import trimesh

from towerforge.levels import load_kit

RULES = {
    "economy": {"gold": 5000, "lives": 9, "wave_income": 700, "refund": 0.5, "break": 3},
    "towers": {
        "gun": {"cost": [1000, 900], "damage": [0.2, 0.5], "range": 3, "reload": 0.5, "targets": "ground"},
        "flak": {"cost": 1200, "damage": 0.4, "range": 3, "reload": [0.5], "targets": "air"},
        "glue": {"cost": 400, "damage": 0, "range": 2, "reload": 1, "slow": 0.5, "slow_seconds": 60},
    },
    "enemies": {
        "rat": {"health": 1, "speed": 1, "bounty": 60},
        "bat": {"health": 1, "speed": 1, "bounty": 60, "flying": True, "count": 7},
        "ox": {"health": 3, "speed": 0.5, "bounty": 200, "armor": 0.5, "count": 3},
    },
}


def kit_in(folder, name="own", **fields):
    document = {"format": 1, "name": name, "extends": "tower-defense", **fields}
    (folder / "kit.json").write_text(json.dumps(document))
    return load_kit(folder)


def write_box(path, extents, color=(200, 200, 200), at=(0, 0, 0), both_sides=False):
    """It stands on `at`. With `both_sides`, each face has a reversed copy, as in packs from Unity."""
    box = trimesh.creation.box(extents).apply_translation((at[0], at[1] + extents[1] / 2, at[2]))
    faces = [*box.faces, *box.faces[:, ::-1]] if both_sides else box.faces
    mesh = trimesh.Trimesh(box.vertices, faces, process=False)
    mesh.unmerge_vertices()
    material = trimesh.visual.material.PBRMaterial(
        baseColorFactor=color, metallicFactor=0, doubleSided=both_sides
    )
    mesh.visual = trimesh.visual.TextureVisuals(material=material)
    path.write_bytes(mesh.export(file_type="glb", include_normals=True))
    return path.name
