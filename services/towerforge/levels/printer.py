"""Writes a level as the program a person would: roads as paths, lakes as rectangles."""

from collections.abc import Iterable, Iterator

from towerforge.levels.camera import Camera
from towerforge.levels.kit import KIT, Kit
from towerforge.levels.level import Cell, Level, Placement, custom_colors
from towerforge.levels.route import Route
from towerforge.levels.waves import Wave

_STEPS = ((1, 0), (0, 1), (0, -1), (-1, 0))


def print_program(level: Level) -> str:
    """An ES module for which `parse_program(print_program(level)) == level`."""
    calls = [camera_call(level.camera)]
    if len(level.kit.themes) > 1:
        calls.append(f'theme("{level.theme}")')
    # Only custom colours are written, so that changing the theme changes the rest.
    calls += palette_calls(level) + backdrop_calls(level)
    for name, kind in list(level.kit.terrain.items())[1:]:
        calls += terrain_calls(name, level.cells_of(kind.symbol) - level.route_cells, level.kit)
    calls += map(route_call, level.routes)
    kinds = list(level.kit.objects)
    calls += [object_call(o, level.kit) for o in sorted(level.objects, key=lambda o: kinds.index(o.kind))]
    if not level.has_standard_start or level.waves:
        calls.append(start_call(level))
    calls += map(wave_call, level.waves)
    kit = "" if level.kit == KIT else f', kit: "{level.kit.name}"'
    return (
        'import { Level } from "towerforge/kit";\n\n'
        f"const level = new Level({{ size: {_cells(level.size)}{kit} }});\n"
        + "".join(f"level.{call};\n" for call in calls)
        + "export default level;\n"
    )


def palette_calls(level: Level) -> list[str]:
    return [f"palette({_options(custom)})"] if (custom := custom_colors(level)) else []


def backdrop_calls(level: Level) -> list[str]:
    return [f'backdrop("{level.backdrop}")'] if level.backdrop else []


def route_call(route: Route) -> str:
    points = ", ".join(f"[{plain_number(x)}, {plain_number(z)}]" for x, z in route.points)
    options = [f"width: {plain_number(route.width)}"] * (route.width != 1) + ["smooth: true"] * route.smooth
    return f"route([{points}], {{ {', '.join(options)} }})" if options else f"route([{points}])"


def camera_call(camera: Camera) -> str:
    return f"camera({_options(camera.options().items())})"


def start_call(level: Level) -> str:
    return f"start({{ gold: {level.gold}, lives: {level.lives} }})"


def wave_call(wave: Wave) -> str:
    return f'wave("{wave.kind}", {{ count: {wave.count}, strength: {plain_number(wave.strength)} }})'


def terrain_calls(terrain: str, cells: set[Cell], kit: Kit) -> list[str]:
    if kit.terrain[terrain].shape == "path":
        return [f"{terrain}([{_cells(*points)}])" for points in paths(cells)]
    return [f"{terrain}({_cells(*corners)})" for corners in rectangles(cells)]


def object_call(placement: Placement, kit: Kit) -> str:
    statement = kit.objects[placement.kind].statement
    kind = "" if statement == placement.kind else f'"{placement.kind}", '
    options = f", {_options(placement.attributes)}" if placement.attributes else ""
    return f"{statement}({kind}{_cells(placement.cell)}{options})"


def paths(cells: set[Cell]) -> Iterator[list[Cell]]:
    """Covers `cells` with paths, given by their corners. Each starts at a loose end if there is one."""
    left = set(cells)

    def ways(x: int, z: int) -> list[Cell]:
        return [(dx, dz) for dx, dz in _STEPS if (x + dx, z + dz) in left]

    for x, z in sorted(cells, key=lambda cell: (len(ways(*cell)) > 1, cell)):
        if (x, z) not in left:
            continue
        left.remove((x, z))
        points = [(x, z)]
        while onward := ways(x, z):
            dx, dz = onward[0]
            while (x + dx, z + dz) in left:
                x, z = x + dx, z + dz
                left.remove((x, z))
            points.append((x, z))
        yield points


def rectangles(cells: set[Cell]) -> Iterator[list[Cell]]:
    """Covers `cells` with rectangles, given by two corners, or by one for a single cell."""
    left = set(cells)
    for x0, z0 in sorted(cells, key=lambda cell: cell[::-1]):
        if (x0, z0) not in left:
            continue
        x1, z1 = x0, z0
        while (x1 + 1, z0) in left:
            x1 += 1
        while all((x, z1 + 1) in left for x in range(x0, x1 + 1)):
            z1 += 1
        left -= {(x, z) for x in range(x0, x1 + 1) for z in range(z0, z1 + 1)}
        yield sorted({(x0, z0), (x1, z1)})


def _cells(*cells: Cell) -> str:
    return ", ".join(f"[{x}, {z}]" for x, z in cells)


def _options(pairs: Iterable[tuple[str, str | float]]) -> str:
    fields = (f'{name}: "{v}"' if isinstance(v, str) else f"{name}: {plain_number(v)}" for name, v in pairs)
    return f"{{ {', '.join(fields)} }}"


def plain_number(value: float) -> float:
    """An int where the value is whole, so that it is written as 3, not 3.0."""
    return int(value) if float(value).is_integer() else value
