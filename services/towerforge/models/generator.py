"""Random programs for towers, trees, creatures and other things that games have."""

import random
from collections.abc import Callable

from towerforge.models.assembly import Assembly, Part, Vector
from towerforge.models.program import Program
from towerforge.models.shapes import DIRECTIONS, SHAPES

_ANY = " ".join(shape.name for shape in SHAPES)
_SIDES = ("4", "4", "6z", "6x", "8", "8", "16", "16")
_PAIR, _CORNERS = (2, 1, 1), (2, 2, 1)


def random_program(rng: random.Random) -> Program:
    """Its view is all 0."""
    assembly = Assembly(rng, rng.choice(_SIDES))
    rng.choices(list(_KINDS), list(_KINDS.values()))[0](assembly)
    while assembly.chance(0.25):
        _attach(assembly)
    if len(assembly.parts) > 2 and assembly.chance(0.1):
        assembly.parts.pop()
    if assembly.chance(0.1):
        rng.choice(assembly.parts).shape = rng.choice(_ANY.split())
    has_ring = any(part.repeat[2] > 1 for part in assembly.parts)
    widen = assembly.between(0.5, 2) if not has_ring and assembly.chance(0.15) else 1
    program = assembly.program((widen, assembly.between(0.75, 1.3), 1)).reflected(rng.randrange(8))
    return program.largest_first()


def random_program_with(rng: random.Random, parts: range) -> Program:
    while len((program := random_program(rng)).parts) not in parts:
        pass
    return program


def _tower(a: Assembly) -> None:
    y, width, whole = 0.0, 1.0, a.chance(0.65)
    if a.chance(0.5):
        base = width * a.between(1.05, 1.5)
        y = a.add("cylinder cylinder taper", (base, a.between(0.06, 0.3), base), color=1).top
    for _ in range(a.rng.choice((1, 1, 2, 2, 3)) if whole else 1):
        height = a.between(0.35, 1.4) if whole else a.between(0.15, 0.8)
        shape = (
            "cylinder cylinder cylinder taper frustum barrel" if whole else "cylinder cylinder taper tube cup"
        )
        wall = a.add(shape, (width, height, width), (0, y, 0))
        if a.chance(0.35):
            size = width * a.between(0.15, 0.4), height * a.between(0.25, 0.7), 0.1 * width
            at: Vector = 0, y + a.rng.choice((0, (height - size[1]) / 2)), 0.47 * width
            a.add("box", size, at, 2, repeat=(1, 1, a.rng.choice((1, 4))))
        if a.chance(0.2):
            side, round_ = width * a.between(0.1, 0.3), a.sides != "4"
            at = (0, y, width / 2) if round_ else (width / 2, y, width / 2)
            a.add(
                "box cylinder taper",
                (side, height * a.between(0.5, 1.2), side),
                at,
                1,
                repeat=(1, 1, 4) if round_ else _CORNERS,
            )
        y, width = wall.top, width * {"taper": 0.8, "frustum": 0.6}.get(wall.shape, a.between(0.8, 1.1))
        if a.chance(0.45):
            rim = width * a.between(1.08, 1.35)
            y = a.add(
                "cylinder cylinder taper", (rim, a.between(0.05, 0.25), rim), (0, y, 0), direction="down"
            ).top
    _crown(a, y, width * a.between(1, 1.35))


def _crown(a: Assembly, y: float, width: float) -> None:
    kind = a.rng.random()
    if kind < 0.35:
        roof = a.add(
            "cone cone dome funnel spire crystal", (width, width * a.between(0.35, 1.3), width), (0, y, 0), 2
        )
        if a.chance(0.25):
            a.add(
                "cylinder sphere cone",
                (0.12 * width, a.between(0.1, 0.4), 0.12 * width),
                (0, roof.top - 0.08, 0),
            )
    elif kind < 0.7:
        rim = a.add("cup cup tube cylinder", (width, a.between(0.1, 0.35), width), (0, y, 0))
        height, side = a.between(0.08, 0.22), width * a.between(0.15, 0.3)
        if a.sides == "4":
            at = (width - side) / 2, rim.top, (width - side) / 2
            a.add("box", (side, height, side), at, rim.color, repeat=_CORNERS)
        if a.sides != "4" or a.chance(0.4):
            count = 4 if a.sides == "4" else a.rng.choice((4, 8, 8, 12))
            size = width * a.between(1.1, 1.9) / max(count, 6), height, 0.12 * width
            a.add("box", size, (0, rim.top, 0.44 * width), rim.color, repeat=(1, 1, count))
    if 0.55 < kind < 0.85:
        _gun(a, y, width * 0.7)


def _gun(a: Assembly, y: float = 0, width: float = 1) -> None:
    base = a.add(
        "box cylinder taper dome", (width * 0.8, width * a.between(0.1, 0.4), width * 0.8), (0, y, 0), 1
    )
    bore, length = width * a.between(0.15, 0.5), width * a.between(0.7, 1.5)
    if a.chance(0.5):
        a.add(
            "box",
            (0.12 * width, width * 0.45, width * 0.4),
            (bore / 2 + 0.06 * width, base.top, 0),
            1,
            repeat=_PAIR,
        )
    else:
        a.add("box sphere barrel", (width * 0.6, width * 0.55, width * 0.6), (0, base.top, 0))
    twin = bore < 0.25 * width and a.chance(0.5)
    at = bore * 0.7 * twin, base.top + 0.12 * width, length * a.rng.uniform(0.05, 0.4)
    a.add(
        "cylinder taper tube cup",
        (bore, bore, length),
        at,
        2,
        a.rng.choice(("8", "16")),
        "+z",
        _PAIR if twin else (1, 1, 1),
    )


def _tree(a: Assembly) -> None:
    x = z = 0.0
    for _ in range(a.rng.choice((1, 1, 1, 1, 2, 3))):
        width, trunk, height = a.between(0.7, 1.2), a.between(0.1, 0.35), a.between(0.15, 1.3)
        y = a.add("cylinder taper frustum", (trunk, height, trunk), (x, 0, z), 0).top
        shape = a.rng.choice(
            ("cone", "cone", "funnel", "frustum", "sphere", "crystal", "barrel", "box", "dome")
        )
        tiers = a.rng.choice((1, 2, 3, 3, 4) if shape in ("cone", "funnel", "frustum") else (1, 1, 2))
        tier, shrink = a.between(0.5, 1.6) / tiers**0.6, a.between(0.65, 0.85)
        for _ in range(tiers):
            a.add(shape, (width, tier, width), (x, y - 0.03, z), 1)
            y, width = y + tier * (0.5 if shape == "cone" else 0.8), width * shrink
        if shape in ("sphere", "barrel", "box") and a.chance(0.4):
            for _ in range(a.rng.randint(1, 3)):
                side = a.between(0.4, 0.7)
                a.add(
                    shape,
                    (side,) * 3,
                    (x + a.rng.gauss(0, 0.35), height + a.rng.uniform(-0.2, 0.4), z + a.rng.gauss(0, 0.35)),
                    1,
                )
        x, z = a.rng.uniform(0.5, 1), a.rng.uniform(-1, 1)


def _creature(a: Assembly) -> None:
    upright, shape = a.chance(0.5), a.rng.choice(("box", "sphere", "sphere", "barrel"))
    width, height, depth = (
        (1, a.between(0.8, 1.5), a.between(0.5, 1)) if upright else (1, a.between(0.6, 1), a.between(1, 2))
    )
    legs, thick = a.between(0.15, 0.9), a.between(0.15, 0.4)
    body = a.add(shape, (width, height, depth), (0, legs * 0.9, 0), 0)
    if a.chance(0.85):
        at: Vector = 0.3, 0, 0 if upright else 0.3 * depth
        a.add(
            "box cylinder taper",
            (thick, legs + 0.2 * height, thick),
            at,
            1,
            repeat=_PAIR if upright else _CORNERS,
        )
    head, side = body, a.between(0.5, 1.1)
    if a.chance(0.8):
        at = (0, body.top - 0.08, 0) if upright else (0, body.top - side * a.rng.uniform(0.3, 0.9), depth / 2)
        head = a.add(f"{shape} sphere box", (side,) * 3, at)
    side = head.size[0]
    if a.chance(0.7):
        at = 0.2 * side, head.at[1] + 0.5 * head.size[1], head.at[2] + 0.43 * head.size[2]
        a.add("sphere box", (0.18 * side,) * 3, at, 3, repeat=_PAIR)
    if a.chance(0.4):
        a.add(
            "cone",
            (0.25 * side, a.between(0.25, 0.6), 0.25 * side),
            (0.3 * side, head.top - 0.2 * side, head.at[2]),
            2,
            repeat=_PAIR,
        )
    elif a.chance(0.4):
        a.add(
            "cone dome cylinder",
            (side * 1.15, a.between(0.2, 0.7), side * 1.15),
            (0, head.top - 0.25 * side, head.at[2]),
            2,
        )
    if upright and a.chance(0.75):
        a.add(
            "box cylinder barrel",
            (thick, 0.8 * height, thick),
            (0.45 + thick / 2, legs + 0.1 * height, 0),
            repeat=_PAIR,
        )
    elif a.chance(0.4):
        a.add(
            "box",
            (span := a.between(0.6, 1.4), 0.08, 0.5 * depth),
            (0.4 + span / 2, legs + height / 2, 0),
            2,
            repeat=_PAIR,
        )


def _saucer(a: Assembly) -> None:
    under = a.add(
        "funnel frustum dome taper",
        (side := a.between(0.5, 1), a.between(0.08, 0.25), side),
        direction="down",
    )
    disc = a.add(
        "cylinder barrel frustum sphere torus", (1, a.between(0.08, 0.3), 1), (0, under.top - 0.02, 0)
    )
    side = a.between(0.35, 0.7)
    a.add(
        "dome dome sphere frustum cylinder",
        (side, side * a.between(0.3, 0.9), side),
        (0, disc.top - 0.05, 0),
        2,
    )
    if a.chance(0.5):
        at = 0, a.rng.choice((-0.05, disc.at[1])), a.rng.uniform(0.3, 0.5)
        a.add(
            "sphere box cone", (0.14, a.between(0.12, 0.3), 0.14), at, 3, repeat=(1, 1, a.rng.choice((4, 8)))
        )


def _house(a: Assembly) -> None:
    depth, y = a.between(0.6, 1.6), a.add("box", (1.1, 0.08, 1.1), color=1).top if a.chance(0.2) else 0
    walls = a.add("box", (1, height := a.between(0.4, 1.3), depth), (0, y, 0), 0)
    size = (eaves := a.between(1, 1.25)), a.between(0.2, 0.7), depth + eaves - 1
    if a.chance(0.5):
        a.add("cylinder", size, (0, walls.top, 0), 1, "3", a.rng.choice(("+x", "+z")))
    else:
        a.add(
            "cone funnel frustum cup box",
            (size[0], size[1] * a.between(0.2, 1), size[2]),
            (0, walls.top, 0),
            1,
            "4",
        )
    if a.chance(0.7):
        a.add("box", (a.between(0.2, 0.4), 0.6 * height, 0.06), (0, y, depth / 2), 2)
    if a.chance(0.6):
        a.add(
            "box",
            (0.05, 0.3 * height, 0.2 * depth),
            (0.5, y + 0.45 * height, 0.25 * depth),
            3,
            repeat=_CORNERS,
        )
    if a.chance(0.3):
        a.add("box", (0.16, size[1], 0.16), (0.25, walls.top, 0.2 * depth))


def _furniture(a: Assembly) -> None:
    width, height, leg, plank = (
        a.between(0.8, 2.5),
        a.between(0.3, 1.6),
        a.between(0.06, 0.2),
        a.between(0.05, 0.4),
    )
    top = a.add("box", (width, plank, 1), (0, height, 0), 0)
    if a.chance(0.65):
        a.add(
            "box box cylinder", (leg, height, leg), ((width - leg) / 2, 0, (1 - leg) / 2), 1, repeat=_CORNERS
        )
    else:
        a.add("box", (leg, height, a.between(0.6, 1)), ((width - leg) / 2, 0, 0), 1, repeat=_PAIR)
    if a.chance(0.4):
        a.add("box", (width, a.between(0.4, 1.1), leg * 1.5), (0, top.top, -0.5 + 0.75 * leg))
        if a.chance(0.4):
            a.add("box", (leg * 1.5, 0.35, 1), (width / 2, top.top, 0), repeat=_PAIR)
    for shelf in range(a.rng.choice((0, 0, 0, 1, 2))):
        a.add("box", (width, min(plank, 0.1), 1), (0, height * (0.1 + 0.45 * shelf), 0), 0)


def _vehicle(a: Assembly) -> None:
    length, wheel = a.between(1.4, 3), a.between(0.35, 0.7)
    body = a.add("box", (1, a.between(0.3, 0.7), length), (0, wheel * 0.4, 0), 0)
    size = 0.9, a.between(0.3, 0.7), length * a.between(0.3, 0.7)
    a.add("box taper cup", size, (0, body.top, a.rng.uniform(-0.5, 0.5) * (length - size[2])), sides="4")
    a.add("cylinder", (0.22, wheel, wheel), (0.47, 0, 0.32 * length), 3, "16", "+x", _CORNERS)


def _fence(a: Assembly) -> None:
    height, post, posts = a.between(0.3, 1.4), a.between(0.05, 0.25), a.rng.choice((2, 2, 2, 3, 5))
    depth = post * a.rng.choice((1, 1, a.between(1, 4)))
    a.add("box box cylinder spire", (post, height, depth), (0.5, 0, 0), 0, repeat=(posts, 1, 1))
    if a.chance(0.35):
        a.add("box", (1, height * a.between(0.6, 1), depth * a.between(0.3, 0.9)))
    elif a.chance(0.4):
        a.add("box", (1 + post, a.between(0.08, 0.35), depth), (0, height, 0))
    else:
        for share in a.rng.choice(((0.7,), (0.25, 0.7))):
            a.add("box", (1, 0.15 * height, depth / 2), (0, share * height, 0), 1)


def _tile(a: Assembly) -> None:
    sides = a.rng.choice(("4", "4", "4", "6z"))
    y = a.add("cylinder", (1, a.between(0.03, 0.5), 1), color=0, sides=sides).top
    if a.chance(0.5):
        y = a.add("cylinder", (1, a.between(0.02, 0.1), 1), (0, y, 0), 1, sides).top
    if a.chance(0.35):
        a.add(
            "box",
            (side := a.between(0.06, 0.3), a.between(0.03, 0.25), 1),
            ((1 - side) / 2, y, 0),
            repeat=a.rng.choice((_PAIR, (1, 1, 1))),
        )
    elif a.chance(0.6):
        _cluster(a, y, 0.4)


def _cluster(a: Assembly, y: float = 0, scale: float = 1) -> None:
    shape, tall = (
        a.rng.choice(("taper", "frustum", "dome", "sphere", "spire", "crystal", "box", "cone")),
        a.between(0.4, 3),
    )
    for index in range(a.rng.randint(1, 5)):
        side = scale * a.between(0.5, 1) / (1 + 0.3 * index)
        at = a.rng.uniform(-0.6, 0.6) * scale, y, a.rng.uniform(-0.6, 0.6) * scale
        a.add(shape, (side, side * tall * a.between(0.7, 1.3), side * a.between(0.8, 1.25)), at, 2)


def _stack(a: Assembly) -> None:
    y, depth, count = 0.0, a.rng.choice((1, 1, 1, a.between(0.2, 1))), a.rng.choice((1, 1, 2, 2, 3, 3, 4, 5))
    tall = a.between(0.3, 3) / count
    for _ in range(count):
        width = a.between(0.15, 1) if a.chance(0.3) else a.between(0.6, 1)
        shape, direction = "cylinder" if a.chance(0.4) else _ANY, a.rng.choice(("up", "up", "up", "down"))
        y = a.add(
            shape, (width, tall * a.between(0.15, 1.5), width * depth), (0, y, 0), direction=direction
        ).top


def _lying_stack(a: Assembly) -> None:
    z, long = 0.0, a.between(0.3, 3)
    for _ in range(a.rng.randint(1, 4)):
        side, length = a.between(0.3, 1), long * a.between(0.2, 1.2)
        a.add(
            f"{_ANY} {'cylinder ' * 10}",
            (side, side, length),
            (0, -side / 2, z + length / 2),
            direction=a.rng.choice(("+z", "-z")),
        )
        z += length


def _blocks(a: Assembly) -> None:
    a.add("box", (a.between(0.08, 1), a.between(0.08, 1), 1))
    for _ in range(a.rng.choice((0, 1, 1, 2, 3, 4, 5))):
        _attach(a)


def _attach(a: Assembly) -> None:
    """Adds a part that touches a face of another, and is centred on it or flush with its edges."""
    rng = a.rng
    other: Part = rng.choice([part for part in a.parts if part.repeat[2] == 1][:4] or a.parts)
    axis, longest = rng.choice((0, 1, 1, 2)), max(other.size)
    size = [side if a.chance(0.3) else side * a.between(0.15, 1) for side in other.size]
    size[axis] = longest * a.between(0.04, 0.9)
    middle = [other.at[0], other.at[1] + other.size[1] / 2, other.at[2]]
    for each in range(3):
        slack = (other.size[each] - size[each]) / 2
        if each == axis:
            middle[each] += rng.choice((1, 1, 1, -1)) * (other.size[each] + size[each] * 0.95) / 2
        else:
            middle[each] += slack * rng.choice((0, 0, 1, -1, rng.uniform(-1, 1)))
    along_x, along_z = (2 if abs(middle[each]) > size[each] / 2 and a.chance(0.3) else 1 for each in (0, 2))
    shape, direction = "box" if a.chance(0.65) else _ANY, DIRECTIONS[(2, 0, 4)[axis]].name
    at = middle[0], middle[1] - size[1] / 2, middle[2]
    a.add(shape, (size[0], size[1], size[2]), at, direction=direction, repeat=(along_x, along_z, 1))


_KINDS: dict[Callable[[Assembly], None], float] = {
    _tower: 20,
    _stack: 14,
    _blocks: 14,
    _tree: 9,
    _creature: 8,
    _fence: 6,
    _tile: 6,
    _furniture: 5,
    _house: 5,
    _cluster: 4,
    _saucer: 4,
    _lying_stack: 4,
    _gun: 3,
    _vehicle: 2,
}
