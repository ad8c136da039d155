"""What a language model is told of a problem, and how its answer is read. It is never shown a picture."""

import re
from contextlib import suppress

import numpy as np

from towerforge.errors import InputError
from towerforge.levels import Level, PlaceObject, RemoveObject, SetTerrain, apply_edits, print_program
from towerforge.levels.edits import Edit
from towerforge.levels.kit import KIT
from towerforge.levels.level import checked_cell
from towerforge.levels.parser import call_on
from towerforge.levels.statements import Draft
from towerforge_trainer.copying.episode import Episode
from towerforge_trainer.copying.mismatch import mismatch, samples

Message = dict[str, str]

_HINTS = 3
_MOST_STATEMENTS = 16
_STATEMENT = re.compile(r"\blevel\.\w{1,32}\([^()\n]{0,200}\)")
_NAMES = dict(zip(KIT.symbols, KIT.terrain, strict=True))

_INSTRUCTIONS = f"""You repair a tower-defense level program so that its render matches a target picture.
Answer with a few statements, one on each line. Each replaces what is on its cells.
level.tower(KIND, [x, z], {{ color: COLOR }}); with KIND of {", ".join(KIT.kinds_by_statement["tower"])}
level.prop(KIND, [x, z]); with KIND of {", ".join(KIT.kinds_by_statement["prop"])}
level.resource("crystal", [x, z]); level.spawn([x, z]); level.base([x, z]);
level.remove([x, z]); takes an object away
level.ground([x, z]); level.water([x, z]); level.hill([x, z]); level.road([[x, z], [x, z]]);
Tower colours: {", ".join(f"{name} {color}" for name, color in KIT.attributes["color"].items())}
Terrain colours: {", ".join(f"{name} {KIT.palette[name]}" for name in KIT.terrain)}"""

_EXAMPLE = [
    {"role": "user", "content": "[4, 2] holds ground. It is #6aa84f, and #3f9bd6 in the target."},
    {"role": "assistant", "content": "level.water([4, 2]);"},
    {
        "role": "user",
        "content": "[1, 5] holds a red mage on ground. It is #c0584a, and #4668c4 in the target.",
    },
    {"role": "assistant", "content": 'level.tower("mage", [1, 5], { color: "blue" });'},
]


def messages_for(episode: Episode) -> list[Message]:
    """The current program, and the cells at which its render is furthest from the target."""
    attempt = episode.current
    level, gaps = attempt.level, mismatch(episode.target, attempt)
    ours, wanted = samples(attempt.frame, level), samples(episode.target, level)
    things = {o.cell: f"a {' '.join([*dict(o.attributes).values(), o.kind])} on " for o in level.objects}
    hints = []
    for cell in np.argsort(-gaps, kind="stable")[:_HINTS].tolist():
        if gaps[cell] >= gaps.max() / 2:
            z, x = divmod(cell, level.size[0])
            spot = np.abs(ours[cell] - wanted[cell]).sum(axis=1).argmax()
            now, right = (f"#{bytes(colors[cell, spot].astype(np.uint8)).hex()}" for colors in (ours, wanted))
            holds = things.get((x, z), "") + _NAMES[level.terrain[z][x]]
            hints.append(f"[{x}, {z}] holds {holds}. It is {now}, and {right} in the target.")
    system = f"{_INSTRUCTIONS}\n\nThe program:\n{print_program(level)}"
    return [{"role": "system", "content": system}, *_EXAMPLE, {"role": "user", "content": "\n".join(hints)}]


def candidates_in(answer: str, level: Level) -> list[Level]:
    """The level after each usable statement alone, and after all. They are parsed, and never run."""
    statements = list(dict.fromkeys(_STATEMENT.findall(answer)))[:_MOST_STATEMENTS]
    steps = []
    for statement in statements:
        with suppress(InputError):
            steps.append(_edits_of(statement, level.size))
    together = [edit for edits in steps for edit in edits]
    written = (apply_edits(level, edits) for edits in (*steps, together))
    return [candidate for candidate in dict.fromkeys(written) if candidate != level]


def _edits_of(statement: str, size: tuple[int, int]) -> list[Edit]:
    name, arguments = call_on(f"{statement};")
    if name == "remove" and len(arguments) == 1:
        return [RemoveObject(*checked_cell(arguments[0], size))]
    draft = Draft({"size": list(size)})
    # On a board of some other terrain, the cells that the statement paints stand out.
    cover = next(other for other, kind in KIT.terrain.items() if other != name and kind.shape == "area")
    draft.call(cover, ([0, 0], [size[0] - 1, size[1] - 1]))
    draft.call(name, arguments)
    made = draft.finish()
    painted = [(x, z) for z, row in enumerate(made.terrain) for x, at in enumerate(row) if _NAMES[at] == name]
    return [*(SetTerrain(*cell, name) for cell in painted), *map(PlaceObject, made.objects)]
