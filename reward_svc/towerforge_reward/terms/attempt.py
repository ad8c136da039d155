"""The input of a term: a rendered candidate and what it is measured against."""

import statistics
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from towerforge.client.renders import Statistics
from towerforge.errors import InputError, ProgramError
from towerforge.game import Playtest, playtest
from towerforge.levels import Level, level_from_json
from towerforge.media.pictures import Pixels
from towerforge_reward.terms.ast_features import AstFeatures, ast_features_of
from towerforge_reward.terms.peers import Peers
from towerforge_reward.terms.surfaces import CompactSurface

if TYPE_CHECKING:
    from towerforge.meshes.surface import Agreement


@dataclass(eq=False)
class Frames:
    """A candidate or a target after rendering: its pictures, or its error."""

    program: str | None
    """The source as it was sent. None for a picture or a 3D model."""
    _: KW_ONLY
    views: Sequence[Pixels] = ()
    """Its own picture, then the hidden views. Empty with an error."""
    error: ProgramError | None = None
    statistics: Statistics | None = None
    """Draw calls and triangles, unless it is a picture."""
    backend: str = ""
    """The render backend."""
    three_release: str = ""
    console: Sequence[str] = ()
    """The console output of a program that rendered."""
    _level_json: str = ""
    _over_black: Pixels | None = None
    """A transparent picture composited over black. Its view is composited over white."""
    _surface: CompactSurface | None = None
    _playtests: list[Playtest | None] = field(default_factory=list, init=False, repr=False)
    _ast: AstFeatures | None = field(default=None, init=False, repr=False)

    @property
    def pixels(self) -> Pixels:
        """`[height, width, 3]` uint8, at the compared size."""
        return self.views[0]

    # Before Python 3.12, `cached_property` holds one lock for all instances, and so suits only quick work.
    @cached_property
    def level(self) -> Level | None:
        """What a level program built, without its backdrop."""
        return replace(level_from_json(self._level_json), backdrop=None) if self._level_json else None

    def playtest(self) -> Playtest | None:
        """The bots' results on the level. None if there is no level, or it is too large to be played."""
        if not self._playtests:
            try:
                self._playtests.append(playtest(self.level, bounded=True) if self.level else None)
            except InputError:
                self._playtests.append(None)
        return self._playtests[0]

    def _ast_features(self) -> AstFeatures:
        self._ast = self._ast or ast_features_of(self.program or "")
        return self._ast


class ViewValues(NamedTuple):
    """A picture term's values against the target, by view."""

    values: Sequence[float]
    baselines: Sequence[float]

    @property
    def hidden(self) -> float:
        return statistics.fmean(self.values[1:])


@dataclass(eq=False)
class Attempt:
    """One candidate, with all that it is measured against. A term's `needs` say what is sure to be set."""

    candidate: Frames
    target: Frames | None = None
    _: KW_ONLY
    difficulty: float | None = None
    """The one that the request asks for."""
    similarity: float = 1
    """The reward of the picture terms alone, or 1 if there are none."""
    previous_similarity: float | None = None
    """The same for the request's previous step."""
    is_pasted: bool = False
    """Whether the candidate shows a picture that it was given, in place of a scene."""
    _view_values: dict[str, ViewValues] = field(default_factory=dict, init=False)
    _peers: Peers | None = field(default=None, init=False)
    _surfaces: "Agreement | None" = field(default=None, init=False)

    def _agreement(self) -> "Agreement":
        assert self.target and self.target._surface and self.candidate._surface
        self._surfaces = self._surfaces or self.candidate._surface.compared_with(self.target._surface)
        return self._surfaces
