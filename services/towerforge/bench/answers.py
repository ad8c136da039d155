"""A folder of answers, paired with tasks by stem."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from towerforge.errors import InputError
from towerforge.freeform.folder import PROGRAM_SUFFIXES, by_stem, files_in, first_kind, key_of
from towerforge.media import gltf, pictures

_KINDS = PROGRAM_SUFFIXES, (".md", ".markdown"), (".txt", ""), gltf.SUFFIXES, pictures.SUFFIXES


class AnswerFolder:
    """Of files with one stem, the answer is the code, else the text, else the model, else the picture.

    Where pictures stand beside other answers, they are prompts or screenshots, and none is an answer.
    """

    def __init__(self, path: Path, takes_pictures: bool = True) -> None:
        self.path = path
        self.name = _text(Path(os.path.abspath(path)).name)  # noqa: PTH100 (a link keeps its own name)
        groups = by_stem(path, files_in(path))
        is_mixed = any(0 < len(_without_pictures(files)) < len(files) for files in groups.values())
        if is_mixed or not takes_pictures:
            groups = by_stem(path, _without_pictures(files_in(path)))
        self._files = groups
        self._folders = {key_of(each.name): each for each in path.iterdir() if each.is_dir()}

    def file_for(self, task: str) -> Path | None:
        """It may also be in a folder of the task's name, where `towerforge model` puts it."""
        files = self._files.get(key_of(task))
        if not files and (inner := self._folders.get(key_of(task))):
            files = _without_pictures(files_in(inner))
        chosen = first_kind(files or (), _KINDS) or files or []
        if len(chosen) > 1:
            raise InputError(f"{_text(chosen[0].name)} and {_text(chosen[1].name)} could both be the answer")
        return chosen[0] if chosen else None

    def unpaired(self, tasks: Iterable[str]) -> list[Path]:
        keys = set(map(key_of, tasks))
        return [files[0] for key, files in self._files.items() if key not in keys]


def labels_of(folders: Sequence[AnswerFolder]) -> list[str]:
    """Each one's name, or where that is not its own, its path, or else its place."""
    names = Counter(folder.name for folder in folders)
    labels = [folder.name if names[folder.name] == 1 else _text(str(folder.path)) for folder in folders]
    return [label if labels.count(label) == 1 else f"{label} ({n})" for n, label in enumerate(labels, 1)]


def _without_pictures(files: Iterable[Path]) -> list[Path]:
    return [file for file in files if file.suffix.lower() not in pictures.SUFFIXES]


def _text(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")
