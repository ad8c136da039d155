"""Cameras that a candidate cannot know.

They follow from the target's source, which a policy does not see. So they need no secret, and are the same
for every candidate, on every replica and after every restart.
"""

import hashlib
import random
from dataclasses import replace

from towerforge.levels import Level, print_program
from towerforge.levels.camera import RANGES
from towerforge.programs import forms
from towerforge.programs.scripts import without_backdrop
from towerforge.rpc.render_options import Swing


def swings_for(target: str | bytes, count: int) -> tuple[Swing, ...]:
    """To either side in turn: far enough to expose a flat scene, near enough to show what the picture did."""
    match target if isinstance(target, bytes) else forms.read(target):
        case bytes() as model:
            seed = hashlib.sha256(model).hexdigest()
        case Level() as level:
            seed = print_program(replace(level, backdrop=None))
        case forms.Program(_, code):
            seed = "".join(without_backdrop("".join(code.texts)).split())
        case _:
            seed = ""
    rng = random.Random(seed)
    return tuple(
        Swing((-1) ** view * rng.uniform(35, 65), rng.uniform(25, 50), rng.uniform(1.1, 1.3))
        for view in range(count)
    )


def swung(level: Level, swing: Swing) -> Level:
    """The same view as a level of its own, which is drawn many times faster than a further camera."""
    own = level.camera
    # A step back changes nothing for an orthographic camera.
    distance = min(own.distance * (swing.distance if own.fov >= 1 else 1), RANGES["distance"][1])
    camera = replace(
        own, azimuth=(own.azimuth + swing.azimuth) % 360, elevation=swing.elevation, distance=distance
    )
    return replace(level, camera=camera)
