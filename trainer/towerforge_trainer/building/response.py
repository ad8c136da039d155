"""Makes a prediction playable and assembles the response."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from towerforge import Client
from towerforge.client.trainer import point_messages
from towerforge.levels import Level, patch_program, print_program
from towerforge.rpc.enums import number_of
from towerforge.v1 import trainer_pb2 as pb
from towerforge_trainer.building import playability
from towerforge_trainer.building.inputs.from_strokes import draw_strokes
from towerforge_trainer.building.merging import merge_into
from towerforge_trainer.building.outputs.backdrop import backdrop_of, backdrop_warnings, with_backdrop
from towerforge_trainer.building.outputs.files import animation_steps, picture_files, source_files
from towerforge_trainer.building.prediction import Kind, Prediction
from towerforge_trainer.building.request import Request
from towerforge_trainer.building.routes.gaps import enemy_routes, with_repairs
from towerforge_trainer.geometry.pose import Floats


def respond(client: Client, request: Request, prediction: Prediction) -> pb.BuildLevelResponse:
    start, difficulty = request.start, request.difficulty
    prediction = with_backdrop(merge_into(start, prediction) if start else prediction, request)
    predicted, kind = prediction.steps[-1], prediction.kind
    if difficulty is None and start is None and not predicted.waves:
        difficulty = playability.DEFAULT_DIFFICULTY
    repaired = playability.repair(predicted, kind)
    prediction = with_repairs(prediction, repaired)
    steps = animation_steps([*prediction.steps, repaired], start)
    routes = list(map(prediction.in_picture, enemy_routes(repaired)))
    with ThreadPoolExecutor(1) as pool:
        pictures = None
        if request.files:
            # The renderer draws while the bots play. They change only what no picture shows.
            picture = draw_strokes(request.strokes, predicted.size) if request.strokes else request.picture
            pictures = pool.submit(picture_files, client, steps, prediction, picture, routes)
        finished = playability.make_playable(predicted, kind, difficulty)
        program = _program(request, finished.level, kind)
        files = source_files(finished, program, prediction.assets) | pictures.result() if pictures else {}
    board_picture = b""
    if request.picture is not None and not predicted.backdrop:
        board_picture = backdrop_of(request.picture, prediction.corners)
    return pb.BuildLevelResponse(
        program=program,
        confidence=prediction.confidence,
        renders=prediction.renders,
        kind=number_of(pb.PictureKind, kind),
        warnings=[*prediction.warnings, *backdrop_warnings(request, repaired)],
        as_read=print_program(predicted),
        changes=[*_describe_gaps(prediction), *finished.changes],
        difficulty=finished.difficulty,
        unplayable=finished.unplayable,
        files=files,
        steps=map(print_program, steps),
        routes_in_picture=_polylines(routes),
        gaps=_polylines(prediction.gaps),
        assets=prediction.assets,
        board_picture=board_picture,
    )


def _program(request: Request, level: Level, kind: Kind) -> str:
    if (start := request.start) is None:
        return print_program(level)
    source = request.source
    if kind != "view" and level.routes and level.routes != start.routes:
        # Road statements go first. Those that lie under the new routes would otherwise stay.
        source = patch_program(source, replace(level, routes=start.routes))
    return patch_program(source, level)


def _describe_gaps(prediction: Prediction) -> Iterator[str]:
    for gap in prediction.gaps:
        first, last = prediction.on_board(gap[[0, -1]]).round().clip(0).astype(int).tolist()
        where = f"at {first}" if first == last else f"from {first} to {last}"
        yield f"saw no road {where}, so the route there is a guess"


def _polylines(lines: Sequence[Floats]) -> list[pb.Polyline]:
    return [pb.Polyline(points=point_messages(line.tolist())) for line in lines]
