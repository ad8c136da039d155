"""Writes the prompt for a language model, and parses its answer. Both have a line for each part."""

import re
from collections.abc import Iterator

import numpy as np

from towerforge.meshes.mesh import Mesh
from towerforge.meshes.raster import FAR, axis_views
from towerforge.models.meshing import mesh_of
from towerforge.models.program import (
    LOW,
    MAX_PARTS,
    PART_COLUMNS,
    RED,
    REPEAT,
    REPEATS,
    SHAPE,
    SIDES,
    STEPS,
    Program,
    Tokens,
    color_bytes,
)
from towerforge.models.shapes import SHAPES
from towerforge.v1.replay_pb2 import Episode, EpisodeStep
from towerforge_trainer.tasks.model.rl.scoring import scores_of, step_of
from towerforge_trainer.tasks.model.rl.targets import ModelTarget
from towerforge_trainer.training.language_models import Message
from towerforge_trainer.training.proposer import Problem
from towerforge_trainer.training.reward_client import RewardClient, Usage

_SLICES, _SIDE = 8, 96
_MAX_EDITS = 16
_NAMES = [shape.name for shape in SHAPES]
_BOUNDS = "".join(rf" {axis} (\d{{1,3}})\.\.(\d{{1,3}})" for axis in "xyz")
_EDIT = re.compile(
    rf"\bremove (\d\d?)\b|\b(?:add|part (\d\d?):) ({'|'.join(_NAMES)}){_BOUNDS} #([0-9a-f]{{6}})", re.ASCII
)
_INSTRUCTIONS = f"""You repair a 3D model so that it matches a target.
Y is up, and all bounds are from 0 to {STEPS}.
Answer with a few edits, one on each line, in these forms:
part 2: cone x 10..38 y 30..48 z 10..38 #aa3322
add box x 20..28 y 0..12 z 40..48 #553311
remove 3
A shape is one of: {", ".join(_NAMES)}."""


def problem_of(episode: Episode, target: ModelTarget, reward_client: RewardClient) -> Problem:
    program = Program.from_bytes(episode.best.tokens)

    def score(answer: str, usage: Usage) -> list[EpisodeStep]:
        if not (programs := candidates_in(answer, program)):
            return []
        (scores,) = scores_of([(programs, target)], reward_client, usage)
        return [step_of(each, score.reward) for each, score in zip(programs, scores, strict=True)]

    return Problem(episode.origin, episode.best.reward, messages_for(program, target.mesh), score)


def messages_for(program: Program, target: Mesh) -> list[Message]:
    """The parts, and how far the model and the target reach at each height."""
    lines = [
        "The model's parts:",
        *(f"part {index}: {_line(part)}" for index, part in enumerate(program.parts)),
    ]
    for title, mesh in (("model", mesh_of(program)), ("target", target)):
        lines += [f"The {title}, in slices:", *_slices(mesh)]
    return [{"role": "system", "content": _INSTRUCTIONS}, {"role": "user", "content": "\n".join(lines)}]


def candidates_in(answer: str, program: Program) -> list[Program]:
    """The program after each usable edit alone, and after all."""
    count = len(program.parts)
    edits: list[dict[int, Tokens | None]] = []
    for removed, changed, shape, *bounds, color in _EDIT.findall(answer.lower())[:_MAX_EDITS]:
        if int(removed or changed or 0) >= count:
            continue
        if removed:
            edits.append({int(removed): None})
            continue
        part = program.parts[int(changed)].copy() if changed else np.zeros(PART_COLUMNS, np.int64)
        if part[SHAPE] != _NAMES.index(shape):
            part[SHAPE], part[SIDES] = _NAMES.index(shape), 4
        part[np.add.outer(LOW, (0, 1))] = np.sort(np.array(bounds, np.int64).reshape(3, 2))
        part[RED:] = np.rint(np.frombuffer(bytes.fromhex(color), np.uint8) / 255 * STEPS)
        edits.append({int(changed) if changed else count + len(edits): part})

    found = {}
    together = {index: part for each in edits for index, part in each.items()}
    for edit in (*edits, together):
        parts = [part for part in (dict(enumerate(program.parts)) | edit).values() if part is not None]
        if 0 < len(parts) <= MAX_PARTS:
            candidate = program._replace(parts=np.stack(parts)).repaired().largest_first()
            found[candidate.to_bytes()] = candidate
    found.pop(program.largest_first().to_bytes(), None)
    return list(found.values())


def _line(part: Tokens) -> str:
    bounds = " ".join(f"{axis} {part[low]}..{part[low + 1]}" for axis, low in zip("xyz", LOW, strict=True))
    copies = np.prod(REPEATS[part[REPEAT]])
    repeated = f" (the first of {copies} symmetric copies)" if copies > 1 else ""
    return f"{_NAMES[part[SHAPE]]} {bounds} #{color_bytes(part).tobytes().hex()}{repeated}"


def _slices(mesh: Mesh) -> Iterator[str]:
    low, high = mesh.bounds()
    depth, faces = axis_views((mesh.triangles - low) / np.maximum(high - low, 1e-6) - np.float32(0.5), _SIDE)
    # Seen along X, rows are heights and columns are Z. Seen along Z, rows are X and columns are heights.
    along_x, along_z, thickness = depth[0, 0] < FAR, depth[2, 0].T < FAR, _SIDE // _SLICES
    for bottom in range(0, _SIDE, thickness):
        rows, y = slice(bottom, bottom + thickness), bottom * STEPS // _SIDE
        x, z = (np.flatnonzero(seen[rows].any(axis=0)) * STEPS // _SIDE for seen in (along_z, along_x))
        if len(x) and len(z):
            color = np.median(mesh.colors[faces[0, 0, rows][along_x[rows]]], axis=0).astype(np.uint8)
            bounds = f"x {x[0]}..{x[-1] + 1} y {y}..{y + STEPS // _SLICES} z {z[0]}..{z[-1] + 1}"
            yield f"{bounds} #{color.tobytes().hex()}"
