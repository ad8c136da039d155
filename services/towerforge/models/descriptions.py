"""A model in words, from which its program can be written without a picture."""

from collections.abc import Iterable

from towerforge.models.printer import bounds_of
from towerforge.models.program import DIRECTION, REPEAT, REPEATS, SHAPE, SIDES, Y0, Program, color_bytes
from towerforge.models.shapes import DIRECTIONS, SHAPES
from towerforge.models.shapes import SIDES as SIDES_OPTIONS

_NOUNS = {
    "taper": "cylinder that narrows to 80%",
    "frustum": "cylinder that narrows to 60%",
    "funnel": "cylinder that narrows to 35%",
    "tube": "tube with an 80% bore",
    "ring": "tube with a 55% bore",
    "spire": "cylinder with a pointed tip",
}


def describe(program: Program) -> str:
    """Its parts from the ground up, as the printer orders them. Sizes are along X, Y and Z."""
    bounds, sentences = bounds_of(program), []
    for index in sorted(range(len(program.parts)), key=lambda index: program.parts[index, Y0]):
        part, (low, high) = program.parts[index], bounds[index]
        shape, direction = SHAPES[part[SHAPE]], DIRECTIONS[part[DIRECTION]].name
        phrases = [f"A #{color_bytes(part).tobytes().hex()} {_NOUNS.get(shape.name, shape.name)}"]
        if shape.name != "box":
            sides = SIDES_OPTIONS[part[SIDES]]
            corner = f" and a corner along {sides.name[-1].upper()}" if sides.number == 6 else ""
            phrases.append(f"with {sides.number} sides{corner}")
        if direction != "up":
            phrases.append(f"pointing {direction.upper() if direction != 'down' else direction}")
        phrases += [_numbers(high - low, " by "), f"centred at ({_numbers((low + high) / 2, ', ')})"]
        along_x, along_z, around = REPEATS[part[REPEAT]]
        phrases += (
            f"{copies} in a row to its mirror image in {axis}"
            for copies, axis in ((along_x, "X"), (along_z, "Z"))
            if copies > 1
        )
        if around > 1:
            phrases.append(f"{around} in a ring around the Y axis")
        sentences.append(", ".join(phrases) + ".")
    return " ".join(sentences)


def _numbers(values: Iterable[float], separator: str) -> str:
    return separator.join(f"{round(value, 2) + 0.0:g}" for value in values)
