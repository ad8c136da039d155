"""A folder of answers, paired with tasks by stem."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from towerforge.errors import InputError
from towerforge.freeform.folder import PROGRAM_SUFFIXES, by_stem, files_in, first_kind, key_of, name_of
from towerforge.media import gltf, pictures

_KINDS = PROGRAM_SUFFIXES, (".md", ".markdown"), (".txt", ""), gltf.SUFFIXES


class AnswerFolder:
    """Of files with one stem, the answer is the code, else the text, else the model.

    Pictures are answers only where there are no others, since beside those they may be the prompts.
    """

    def __init__(self, path: Path, takes_pictures: bool = True) -> None:
        self.path = path
        self.name = _text(Path(os.path.abspath(path)).name)  # noqa: PTH100 (a link keeps its own name)
        self._files = by_stem(files := list(files_in(path)))
        inner = (each for each in path.iterdir() if each.is_dir() and not each.name.startswith("."))
        self._folders = {key_of(name_of(each.name)): each for each in inner}
        self.has_only_pictures = takes_pictures and not (self._folders or first_kind(files, _KINDS))

    def file_for(self, task: str) -> Path | None:
        """It may also be in a folder of the task's name, where `towerforge model` puts it."""
        inner = self._folders.get(key_of(task))
        files = [*self._files.get(key_of(task), ()), *(files_in(inner) if inner else ())]
        chosen = first_kind(files, [pictures.SUFFIXES] if self.has_only_pictures else _KINDS)
        if len(chosen) > 1:
            raise InputError(f"{_text(chosen[0].name)} and {_text(chosen[1].name)} could both be the answer")
        return chosen[0] if chosen else None

    def unused(self, tasks: Iterable[str]) -> list[Path]:
        """A file for each stem that is no task's, or has no kind of answer."""
        keys, kinds = set(map(key_of, tasks)), [pictures.SUFFIXES] if self.has_only_pictures else _KINDS
        stems = ((key, files) for key, files in self._files.items() if key not in self._folders)
        return [files[0] for key, files in stems if key not in keys or not first_kind(files, kinds)]


def labels_of(folders: Sequence[AnswerFolder]) -> list[str]:
    """Each one's name, or where that is not its own, its path, or else its place."""
    names = Counter(folder.name for folder in folders)
    labels = [folder.name if names[folder.name] == 1 else _text(str(folder.path)) for folder in folders]
    return [label if labels.count(label) == 1 else f"{label} ({n})" for n, label in enumerate(labels, 1)]


def _text(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")
