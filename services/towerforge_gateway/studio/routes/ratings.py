"""Routes of the Rate page. Those that store a rating need no other service."""

import asyncio
import dataclasses
import time
import uuid
from contextlib import suppress
from functools import lru_cache
from typing import Any

from fastapi import APIRouter, Response

from towerforge.errors import InputError, NotFoundError
from towerforge.feedback import calibration, tables
from towerforge.feedback.rating import Question, Rating
from towerforge.feedback.rendering import render_question
from towerforge.feedback.selection import Mode
from towerforge.settings.presets import Presets
from towerforge.stores.run_status import EpisodeSamples
from towerforge.v1.trainer_pb2 import RUN_STATE_RUNNING
from towerforge_gateway.json_types import Body, File, Name, data_url
from towerforge_gateway.studio.routes.runs import samples_of
from towerforge_gateway.upstream import Context, Upstream

router = APIRouter()

_SIDE = 512


class QuestionRequest(Body):
    rater: Name
    mode: Mode
    run: Name = ""
    """Empty for all runs."""
    again: Question | None = None
    """A question to ask again, because its rating was undone."""


class Upload(Body):
    file: File


class Undo(Body):
    id: Name


@router.post("/question")
def ask(request: QuestionRequest, context: Context) -> dict[str, Any]:
    """The next question, with an id for its rating and the note of any undone answer to it."""
    question, episodes = request.again, 0
    if question is None:
        by_run = {request.run: samples_of(context, request.run)} if request.run else _all_samples(context)
        episodes = sum(len(samples.exhibits) for samples in by_run.values())
        question = context.selector.next(by_run, request.rater, request.mode)
    if question is None:
        return {"question": None, "episodes": episodes}
    shown = render_question(context.client, question, _SIDE)
    return {
        "question": question,
        "id": f"r{uuid.uuid4().hex}",
        "note": context.ratings.undone_note(request.rater, question),
        "target": None if shown.target is None else data_url(shown.target),
        "pictures": list(map(data_url, shown.programs)),
        "rings": shown.rings,
    }


# The next three use asyncio's threads, since an outage may have all of FastAPI's waiting.
@router.post("/ratings")
async def rate(rating: Rating, context: Context) -> dict[str, Any]:
    return {"new": bool(await asyncio.to_thread(context.ratings.add, [rating]))}


@router.post("/undo")
async def undo(request: Undo, context: Context) -> Question:
    if (undone := await asyncio.to_thread(context.ratings.undo, request.id)) is None:
        raise NotFoundError("there is no such rating")
    return undone.question


@router.get("/counts")
async def count_ratings(rater: Name, context: Context) -> dict[str, Any]:
    own, total = await asyncio.to_thread(
        lambda: (context.ratings.answered_by(rater), context.ratings.count())
    )
    return {"own": len(own), "all": total, "latest": own[-1][0] if own else None}


@router.get("/ratings")
def export_ratings(kind: tables.Kind, context: Context) -> Response:
    return Response(tables.write(context.ratings.all(), kind), media_type="application/octet-stream")


@router.post("/import")
def import_ratings(request: Upload, context: Context) -> dict[str, int]:
    return dataclasses.asdict(context.ratings.merge(tables.read(request.file)))


@router.post("/calibrate")
def calibrate(context: Context) -> dict[str, Any]:
    found = calibration.calibrate(context.client, context.ratings.all())
    return {"preset": found.save(Presets(context.settings.data_dir))}


@router.get("/presets")
def list_saved_presets(context: Context) -> list[dict[str, Any]]:
    """The latest calibration comes first, and presets with no record of one come last."""
    saved = sorted(
        Presets(context.settings.data_dir).saved().items(),
        key=lambda entry: -record.time.timestamp() if (record := entry[1].calibration) else 0,
    )
    return [{"name": name, **preset.model_dump(mode="json")} for name, preset in saved]


def _all_samples(context: Upstream) -> dict[str, EpisodeSamples]:
    """A damaged run must not keep the others from being rated."""
    by_run = {}
    for run in context.trainer(quick=True).runs():
        with suppress(InputError):
            running, minute = run.state == RUN_STATE_RUNNING, int(time.monotonic() / 60)
            by_run[run.name] = (
                samples_of(context, run.name) if running else _cached_samples(context, run.name, minute)
            )
    return by_run


@lru_cache(maxsize=64)
def _cached_samples(context: Upstream, run: str, _minute: int) -> EpisodeSamples:
    return samples_of(context, run)
