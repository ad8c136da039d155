"""The saved answers of a model or an agent: a folder of answers, with how each came about."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from towerforge.errors import InputError, errors_prefixed
from towerforge.files.disk import FileSet, read_bytes
from towerforge.files.text import decode_text, parse_json
from towerforge.limits import MAX_MESSAGE_BYTES

_FOLDER = "conversations"


class Turn(BaseModel):
    answer: str
    cut_off: bool = False
    usage: Any = None
    """As the API gave it."""
    reward: float | None = None
    feedback: str = ""


class Conversation(BaseModel):
    format: Literal[1] = 1
    request: str
    """A digest of the target and of the options that it was asked with."""
    turns: list[Turn] = []
    refusal: str = ""
    """Why there is no further turn."""
    done: bool = False

    @property
    def best(self) -> Turn | None:
        return max(self.turns, key=lambda turn: -2 if turn.reward is None else turn.reward, default=None)


def read_conversation(folder: Path, name: str) -> Conversation | None:
    if not (path := folder / _FOLDER / f"{name}.json").is_file():
        return None
    with errors_prefixed(path):
        try:
            return Conversation.model_validate(parse_json(decode_text(read_bytes(path, MAX_MESSAGE_BYTES))))
        except ValidationError:
            raise InputError("this is not a conversation that `towerforge bench` saved") from None


def resume(folder: Path, name: str, request: str) -> Conversation:
    """The saved conversation, or a new one. Answers may have been paid for, so none is ever replaced."""
    found = read_conversation(folder, name)
    if not (found and found.turns):
        if (path := folder / f"{name}.md").exists():
            raise InputError(f"{path} is not from this command; move it away, or choose another --out")
        return Conversation(request=request)
    if found.request != request:
        raise InputError(
            f"the answer to {name} in {folder} is for another target, address or options; use another --out"
        )
    if found.done and not (folder / f"{name}.md").exists():
        save(folder, name, found)
    return found


def save(folder: Path, name: str, conversation: Conversation) -> None:
    with FileSet() as files:
        files.write(folder / _FOLDER / f"{name}.json", conversation.model_dump_json(indent=2) + "\n")
        if conversation.best:
            files.write(folder / f"{name}.md", conversation.best.answer)
