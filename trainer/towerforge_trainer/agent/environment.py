"""The agent's world: the reward service, and nothing else."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from towerforge import Client, Score, TowerforgeError
from towerforge.levels import Level, apply_edits
from towerforge.pictures import Pixels
from towerforge_trainer.agent.actions import Choices, edits_for
from towerforge_trainer.agent.episode import Attempt, Episode


class Environment:
    """Episodes on one empty `board`, in square pictures of `side` pixels."""

    def __init__(self, client: Client, board: Level, side: int) -> None:
        self._client = client
        self._board = board
        self._side = side
        self._pinned = ""
        self.renders = 0
        """Candidate programs rendered so far."""
        self.render_share = 0.0
        """How much of the last `try_actions` candidates spent waiting for pixels, not for scores."""
        (self._board_frame,) = self.photograph([board])

    def photograph(self, levels: Sequence[Level]) -> list[Pixels]:
        return [render.pixels for render in self._client.render(levels, size=self._side)]

    def begin(self, target: Pixels) -> Episode:
        return Episode.begin(target, self._board, self._board_frame)

    def try_actions(
        self, episodes: Sequence[Episode], actions: Tensor, targets: Sequence[Pixels] = ()
    ) -> list[list[Attempt]]:
        """What each of `actions`, `[episode, action, cell, head]`, leads to. No episode is advanced.

        Rewards are against the episodes' own targets, or against `targets` if given. Equal actions of one
        episode are rendered once, and share their attempt.
        """
        tables: list[list[Choices]] = [list(group) for group in actions.cpu().numpy()]
        distinct = [{table.tobytes(): table for table in group} for group in tables]
        levels = [
            [self._after(episode.current, table) for table in group.values()]
            for episode, group in zip(episodes, distinct, strict=True)
        ]
        groups = zip(levels, targets or [episode.target for episode in episodes], strict=True)
        # Replicas with other networks or render backends would otherwise teach two rewards at once.
        scores = self._client.score_groups(
            groups, baseline=self._board_frame, frames=True, fingerprint=self._pinned
        )
        self._pinned = scores[0][0].fingerprint
        self.renders += sum(map(len, levels))
        waits = np.array([(s.render_seconds, s.score_seconds) for group in scores for s in group]).sum(axis=0)
        self.render_share = float(waits[0] / waits.sum())

        attempts = []
        for group, unique, its_levels, its_scores in zip(tables, distinct, levels, scores, strict=True):
            by_table = dict(zip(unique, map(_attempt, its_levels, unique.values(), its_scores), strict=True))
            attempts.append([by_table[table.tobytes()] for table in group])
        return attempts

    def _after(self, current: Attempt, table: Choices) -> Level:
        return apply_edits(current.level, edits_for(current.choices, table, self._board.size[0]))


def _attempt(level: Level, choices: Choices, score: Score) -> Attempt:
    # Every level prints and renders, so this is a fault of ours, and must not be learned from.
    if score.frame is None:
        raise TowerforgeError(f"the renderer refused a level that the agent wrote: {score.error}")
    return Attempt(level, np.array(choices), score.frame, score.reward)
