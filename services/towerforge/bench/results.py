"""Scores answers, and keeps each result on disk, so that only new or changed answers are scored again."""

import importlib.metadata
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from towerforge.bench.answers import AnswerFolder
from towerforge.bench.conversations import read_conversation
from towerforge.client import Client, Score, ScoreOptions
from towerforge.errors import InputError
from towerforge.files.disk import FileSet, write_atomically
from towerforge.freeform.environment import NO_ANSWER
from towerforge.freeform.folder import read_source
from towerforge.freeform.prompts import failing_line
from towerforge.freeform.task import PICTURE_SIZE, Task, digest_of, reduced
from towerforge.media.pictures import encode_png

FOLDER = "scores"

_PROBE = "export default new THREE.Mesh(new THREE.BoxGeometry(), new THREE.MeshStandardMaterial());"
_PROGRAM_SIZE = 128
_WITH_FRAMES: ScoreOptions = {"return_frames": True}


class Result(BaseModel):
    reward: float = NO_ANSWER
    terms: dict[str, float] = {}
    cause: str = ""
    """Empty if it draws. Else an error's kind, or missing, unreadable, refused or cut off."""
    message: str = ""
    line: int = 0
    line_text: str = ""
    pasted: bool = False
    picture: str = ""
    """This and `source` are paths from the output folder, or empty."""
    source: str = ""


class Scorer:
    """Threads may share one, each with its own task."""

    def __init__(self, client: Client, options: ScoreOptions, out: Path) -> None:
        """Raises InputError for options with which nothing can be scored."""
        self._client, self._options, self._out = client, options, out
        self.fingerprint = client.score([_PROBE], _PROBE, **options)[0].fingerprint
        assets = (part for pair in sorted(options.get("assets", {}).items()) for part in pair)
        plain = json.dumps({**options, "assets": digest_of(*assets)}, sort_keys=True)
        self._reward = digest_of(importlib.metadata.version("towerforge"), self.fingerprint, plain)

    def target_picture(self, task: Task) -> str:
        """Its path from the output folder. Raises InputError if the target cannot be drawn."""
        path = f"{FOLDER}/{digest_of(self._reward, task.name, task.target)}.png"
        if not (self._out / path).is_file():
            size = PICTURE_SIZE if task.is_picture else self._options.get("size") or _PROGRAM_SIZE
            pixels = reduced(task.picture(self._client, size, self._options), PICTURE_SIZE)
            write_atomically(self._out / path, encode_png(pixels))
        return path

    def check(self, task: Task) -> None:
        """Raises InputError if nothing can be scored against the target."""
        self._client.score([_PROBE], task.target, **self._options)

    def results(self, task: Task, folders: Sequence[AnswerFolder]) -> list[Result]:
        """Raises InputError if nothing can be scored against the target."""
        return [_explained(self._result(task, folder), folder.path, task.name) for folder in folders]

    def _result(self, task: Task, folder: AnswerFolder) -> Result:
        try:
            if not (file := folder.file_for(task.name)):
                return Result(cause="missing", message="no answer has the target's stem")
            answer = read_source(file)
        except InputError as error:
            return Result(cause="unreadable", message=str(error))
        stem = f"{FOLDER}/{digest_of(self._reward, task.name, task.target, answer)}"
        with suppress(FileNotFoundError, ValidationError):
            return Result.model_validate_json((self._out / f"{stem}.json").read_bytes())
        try:
            (score,) = self._client.score([answer], task.target, **(self._options | _WITH_FRAMES))
        except InputError as error:
            # A term may need a program. The target is at fault if a program fails too.
            self.check(task)
            return Result(cause="invalid", message=str(error))
        return self._saved(stem, answer, score)

    def _saved(self, stem: str, answer: str | bytes, score: Score) -> Result:
        result = Result(reward=score.reward, terms=dict(score.terms), pasted=score.pasted)
        if error := score.error:
            result.cause, result.message, result.line = error.kind, error.message, error.line
            result.line_text = failing_line(answer, error) if isinstance(answer, str) else ""
        with FileSet() as files:
            if score.frame is not None and not error:
                result.picture = f"{stem}.png"
                files.write(self._out / result.picture, encode_png(reduced(score.frame, PICTURE_SIZE)))
            if isinstance(answer, str):
                # As text, so that following the report's link runs nothing.
                result.source = f"{stem}.txt"
                files.write(self._out / result.source, answer.encode("utf-8-sig"))
            files.write(self._out / f"{stem}.json", result.model_dump_json())
        return result


def _explained(result: Result, folder: Path, name: str) -> Result:
    """A saved conversation may know the first cause of a failure."""
    with suppress(InputError):
        if result.cause and (saved := read_conversation(folder, name)):
            if saved.best and saved.best.cut_off:
                result.cause, result.message = "cut off", "the reply reached the limit on tokens"
            elif not saved.best and saved.refusal:
                result.cause, result.message = "refused", saved.refusal
    return result
