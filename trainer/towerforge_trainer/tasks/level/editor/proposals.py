"""Writes the prompt for a language model, and parses its answer. The model is never shown a picture."""

import re
from contextlib import suppress

import numpy as np

from towerforge.errors import InputError
from towerforge.levels import Level, PlaceObject, RemoveObject, SetTerrain, apply_edits, print_program
from towerforge.levels.edits import Edit
from towerforge.levels.kit import Kit
from towerforge.levels.level import checked_cell
from towerforge.levels.parser import parse_call
from towerforge.levels.statements import Draft
from towerforge.v1.replay_pb2 import EpisodeStep
from towerforge_trainer.tasks.level.editor.cell_errors import cell_colors, cell_errors
from towerforge_trainer.tasks.level.editor.environment import Environment
from towerforge_trainer.tasks.level.editor.episode import Episode
from towerforge_trainer.tasks.level.editor.rollout import step_message
from towerforge_trainer.training.language_models import Message
from towerforge_trainer.training.proposer import Problem
from towerforge_trainer.training.reward_client import RewardClient, Usage

_HINTS = 3
_MAX_STATEMENTS = 16
_STATEMENT = re.compile(r"\blevel\.\w{1,32}\([^()\n]{0,200}\)")

_EXAMPLE = [
    {"role": "user", "content": "[4, 2] holds ground. It is #6aa84f, and #3f9bd6 in the target."},
    {"role": "assistant", "content": "level.water([4, 2]);"},
    {
        "role": "user",
        "content": "[1, 5] holds a red mage on ground. It is #c0584a, and #4668c4 in the target.",
    },
    {"role": "assistant", "content": 'level.tower("mage", [1, 5], { color: "blue" });'},
]
"""For a kit with the built-in statements."""


def problem_of(origin: int, episode: Episode, reward_client: RewardClient) -> Problem:
    """The episode's current program is the one to beat."""

    def score(answer: str, usage: Usage) -> list[EpisodeStep]:
        if not (levels := candidates_in(answer, episode.current.level)):
            return []
        environment = Environment(reward_client)
        (attempts,) = environment.try_levels([episode], [levels])
        usage.renders += environment.usage.renders
        return list(map(step_message, attempts))

    return Problem(origin, episode.current.reward, messages_for(episode), score)


def messages_for(episode: Episode) -> list[Message]:
    """The current program, and the cells at which its render is furthest from the target."""
    attempt = episode.current
    level, errors = attempt.level, cell_errors(episode.target, attempt)
    ours, wanted = cell_colors(attempt.frame, level), cell_colors(episode.target, level)
    objects = {
        o.cell: f"a {' '.join([*(str(value) for _, value in o.attributes), o.kind])} on "
        for o in level.objects
    }
    hints = []
    for cell in np.argsort(-errors, kind="stable")[:_HINTS].tolist():
        if errors[cell] >= errors.max() / 2:
            z, x = divmod(cell, level.size[0])
            sample = np.abs(ours[cell] - wanted[cell]).sum(axis=1).argmax()
            now, right = (
                f"#{bytes(colors[cell, sample].astype(np.uint8)).hex()}" for colors in (ours, wanted)
            )
            holds = (
                objects.get((x, z), "")
                + list(level.kit.terrain)[level.kit.symbols.index(level.terrain[z][x])]
            )
            hints.append(f"[{x}, {z}] holds {holds}. It is {now}, and {right} in the target.")
    system = f"{_instructions(level.kit)}\n\nThe program:\n{print_program(level)}"
    return [
        {"role": "system", "content": system},
        *(_EXAMPLE if level.kit.file.game else ()),
        {"role": "user", "content": "\n".join(hints)},
    ]


def candidates_in(answer: str, level: Level) -> list[Level]:
    """The level after each usable statement alone, and after all. They are parsed, and never run."""
    statements = list(dict.fromkeys(_STATEMENT.findall(answer)))[:_MAX_STATEMENTS]
    steps = []
    for statement in statements:
        with suppress(InputError):
            steps.append(_edits_of(statement, level))
    together = [edit for edits in steps for edit in edits]
    written = (apply_edits(level, edits) for edits in (*steps, together))
    return [candidate for candidate in dict.fromkeys(written) if candidate != level]


def _instructions(kit: Kit) -> str:
    lines = [
        "You repair a level program so that its render matches a target picture.",
        "Answer with a few statements, one on each line. Each replaces what is on its cells.",
        "level.remove([x, z]); takes an object away",
    ]
    for name, terrain in kit.terrain.items():
        cells = "[[x, z], [x, z]]" if terrain.shape == "path" else "[x, z]"
        lines.append(f"level.{name}({cells}); is {kit.palette[name]}")
    for name, kind in kit.objects.items():
        options = ", ".join(f"{option}: {option.upper()}" for option in kind.attributes)
        arguments = (
            [f'"{name}"'] * (kind.statement != name) + ["[x, z]"] + [f"{{ {options} }}"] * bool(options)
        )
        lines.append(f"level.{kind.statement}({', '.join(arguments)});")
    for name in kit.file.attributes:
        colors = kit.colors.get(name, {})
        values = (
            f'"{value}" ({colors[str(value)]})' if colors else str(value)
            for value in kit.file.values_of(name)
        )
        lines.append(f"{name.upper()} is one of {', '.join(values)}")
    return "\n".join(lines)


def _edits_of(statement: str, level: Level) -> list[Edit]:
    (name, arguments), kit = parse_call(f"{statement};"), level.kit
    if name == "remove" and len(arguments) == 1:
        return [RemoveObject(*checked_cell(arguments[0], level.size))]
    draft = Draft({"size": level.size}, kit=kit)
    if name not in kit.terrain:
        draft.call(name, arguments)
        return list(map(PlaceObject, draft.finish().objects))
    return [
        SetTerrain(x, z, name)
        for columns, rows in draft.painted_by(name, arguments)
        for x in columns
        for z in rows
    ]
