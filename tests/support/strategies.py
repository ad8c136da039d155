import math
from dataclasses import replace

from hypothesis import strategies as st

from towerforge.levels import Camera, Level, Placement, Route, Wave
from towerforge.levels.kit import KIT

sizes = st.tuples(st.integers(6, 32), st.integers(6, 32))
_view = st.floats(-360, 360), st.floats(5, 90), st.floats(2, 500)
cameras = st.builds(Camera, *_view) | st.builds(Camera, *_view, st.floats(0, 90), *[st.floats(-4, 4)] * 2)
colors = st.integers(0, 0xFFFFFF).map("#{:06x}".format)
waves = st.builds(
    Wave, st.sampled_from(["grunt", "runner", "knight", "swarm"]), st.integers(1, 200), st.floats(0.01, 1000)
)
backdrops = st.sampled_from(["map.png", "art/Level 2 (old).JPG", "карта.webp"])


def routes(size):
    """On cell centres, on grid lines or anywhere, and partly off the board. Some are laps."""
    x, z = (
        st.integers(-4, 2 * side + 4).map(lambda half: half / 2) | st.floats(-3, side + 3) for side in size
    )
    points = st.lists(st.tuples(x, z), min_size=2, max_size=7).filter(
        lambda line: math.dist(*line[:2]) > 0.01
    )
    widths = st.sampled_from([1, 2, 3]) | st.floats(0.1, 5)
    return st.builds(Route, points | points.map(lambda line: [*line, line[0]]), widths, st.booleans())


@st.composite
def routed_levels(draw, size=None):
    """The same as `levels`, perhaps with routes and a backdrop."""
    level = draw(levels(size))
    return replace(
        level, routes=draw(st.lists(routes(level.size), max_size=3)), backdrop=draw(st.none() | backdrops)
    )


@st.composite
def levels(draw, size=None):
    """Any grid at all, legal as a game or not."""
    columns, rows = size or draw(sizes)
    rng = draw(st.randoms(use_true_random=True))
    weights = [rng.random() ** 2 for _ in KIT.symbols]
    terrain = ["".join(rng.choices(KIT.symbols, weights, k=columns)) for _ in range(rows)]
    objects = []
    for cell in rng.sample(range(columns * rows), draw(st.integers(0, 36))):
        kind = rng.choice(list(KIT.objects))
        options = {name: rng.choice(KIT.file.values_of(name)) for name in KIT.objects[kind].attributes}
        if "skin" in KIT.objects[kind].options:
            options["skin"] = rng.choice(["none", *KIT.skins])
        objects.append(Placement(kind, cell % columns, cell // columns, options))
    palette = draw(st.dictionaries(st.sampled_from(list(KIT.palette)), colors))
    game = {
        "theme": st.sampled_from(list(KIT.themes)),
        "waves": st.lists(waves, max_size=4),
        "gold": st.integers(0, 100_000),
        "lives": st.integers(1, 1000),
    }
    return Level(
        terrain, objects, draw(st.none() | cameras), palette, **draw(st.fixed_dictionaries({}, optional=game))
    )
