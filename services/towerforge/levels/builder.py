"""A level program in Python, for a kit's generator."""

from collections.abc import Callable

from towerforge.levels.kit import KIT, Kit
from towerforge.levels.level import Level
from towerforge.levels.statements import Draft


class Builder:
    """Each statement of the kit is a method: `level.tower("mage", (4, 4), color="blue")`."""

    def __init__(self, size: tuple[int, int], kit: Kit = KIT) -> None:
        self.size = size
        self._draft = Draft({"size": size, "kit": kit.name})

    def __getattr__(self, statement: str) -> Callable[..., None]:
        if statement.startswith("_"):
            raise AttributeError(statement)

        def call(*arguments: object, **options: object) -> None:
            self._draft.call(statement, (*map(_as_lists, arguments), *([options] if options else [])))

        return call

    def build(self) -> Level:
        return self._draft.finish()


def _as_lists(value: object) -> object:
    return list(map(_as_lists, value)) if isinstance(value, tuple | list) else value
