"""From a sighting to the answer that a caller gets."""

from concurrent.futures import ThreadPoolExecutor

from towerforge import Client
from towerforge.enums import number_of
from towerforge.levels import parse_program, patch_program, print_program
from towerforge.pictures import Pixels
from towerforge.v1 import trainer_pb2 as pb
from towerforge_trainer.building import finishing
from towerforge_trainer.building.files import exports_of, film_of, pictures_of
from towerforge_trainer.building.sighting import Sighting


def respond(
    client: Client,
    sighting: Sighting,
    picture: Pixels,
    source: str,
    difficulty: float | None,
    with_files: bool,
) -> pb.BuildLevelResponse:
    """`source` is the program to edit, or empty."""
    start = parse_program(source) if source else None
    steps, kind = finishing.readings(sighting, start), sighting.kind
    if difficulty is None and start is None:
        difficulty = finishing.USUAL_DIFFICULTY
    film = film_of([*steps, finishing.mended(steps[-1], kind)], start)
    with ThreadPoolExecutor(1) as pool:
        # The renderer draws while the bots play.
        drawing = pool.submit(pictures_of, client, film, picture, kind) if with_files else None
        finished = finishing.finish(steps[-1], kind, difficulty)
        program = patch_program(source, finished.level) if start else print_program(finished.level)
        files = exports_of(client, finished, program) | drawing.result() if drawing else {}
    return pb.BuildLevelResponse(
        program=program,
        confidence=sighting.confidence,
        renders=sighting.renders,
        kind=number_of(pb.PictureKind, kind.name.lower()),
        warnings=sighting.warnings,
        as_read=print_program(steps[-1]),
        changes=finished.changes,
        difficulty=finished.difficulty,
        unplayable=finished.unplayable,
        files=files,
        steps=map(print_program, film),
    )
