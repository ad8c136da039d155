"""Chooses the routes that best explain a road graph.

Scores are log-odds. A route earns for the road that it covers. It pays for road that was not seen, for sharp
turns where it had a choice, and for ends at which nothing suggests an end. A set of routes earns for each
edge once.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from towerforge_trainer.maps.polylines import distances_along, length_of, unit
from towerforge_trainer.maps.records import Floats
from towerforge_trainer.maps.road_graph import Edge, Node, RoadGraph

# For a stretch as long as the picture's longer side.
_SEEN_GAIN = 16
_UNSEEN_COST = 24
_REPEAT_COST = 14
_SHORT_ROUTE_COST = 3

_NEUTRAL_SUPPORT = 0.3
_BRIDGE_COST = 0.7
_ROUTE_COST = 1.6
_RIGHT_ANGLE_COST = 0.6
_CROSSING_TURN_COST = 2.0
_ANCHOR_GAIN = 100
_BEAM = 250
_CANDIDATES = 150
_MAIN_ROUTES_TRIED = 24
_MOST_ROUTES = 5
_MOST_STEPS = 80

Step = int
"""Twice an edge's index, plus 1 if it is walked backwards."""


class Trail(NamedTuple):
    score: float
    steps: tuple[Step, ...]
    turning: float
    """The part of the costs that is not of its edges or ends."""
    anchors_met: int = 0


class Explanation(NamedTuple):
    score: float
    routes: list[list[Edge]]
    """All run the same way on what they share, but which way that is has not been decided."""


class Router:
    def __init__(
        self, graph: RoadGraph, side: float, width: float, end_score: Callable[[Node], float]
    ) -> None:
        self._edges = [each for edge in graph.edges for each in (edge, edge.reversed())]
        self._anchors, self._side, self._width = graph.anchors, side, width
        self._leaving: dict[Node, list[Step]] = defaultdict(list)
        for step, edge in enumerate(self._edges):
            self._leaving[edge.start].append(step)
        self._end_scores = {node: end_score(node) for node in self._leaving}
        self._lengths = [length_of(edge.points) / side for edge in graph.edges]
        self._gains = [
            _gain(edge) * length - _BRIDGE_COST * edge.is_bridge
            for edge, length in zip(graph.edges, self._lengths, strict=True)
        ]
        self._headings = [self._heading(step) for step in range(len(self._edges))]
        self._turns = [
            [
                (following, self._turn_cost(step, following))
                for following in self._leaving[edge.end]
                if following != step ^ 1
            ]
            for step, edge in enumerate(self._edges)
        ]

    def explanations(self, starts_at_anchor: bool = False, ends_at_anchor: bool = False) -> list[Explanation]:
        """The best first. The first route of each visits the anchors in order."""
        mains = others = self._trails([], False, False)
        if self._anchors:
            mains = self._trails(self._anchors, starts_at_anchor, ends_at_anchor)
        found = (self._completed(main, others) for main in mains[:_MAIN_ROUTES_TRIED])
        return sorted(found, key=lambda explanation: -explanation.score)

    def _trails(self, anchors: Sequence[Node], starts_at_anchor: bool, ends_at_anchor: bool) -> list[Trail]:
        """By beam search."""

        def extended(trail: Trail, step: Step, turning: float) -> Trail:
            is_repeat = step in trail.steps or step ^ 1 in trail.steps
            turning += is_repeat * (
                1 + _REPEAT_COST * self._lengths[step // 2] - min(0, self._gains[step // 2])
            )
            met = arrived(trail.anchors_met, self._edges[step].end)
            score = trail.score + self._gains[step // 2] * (not is_repeat) - turning
            return Trail(score, (*trail.steps, step), trail.turning + turning, met)

        def arrived(met: int, node: Node) -> int:
            while met < len(anchors) and anchors[met] == node:
                met += 1
            return met

        beam = [
            extended(Trail(self._end_scores[node], (), 0, arrived(0, node)), step, 0)
            for node in (anchors[:1] if starts_at_anchor else list(self._leaving))
            for step in self._leaving[node]
        ]
        finished: dict[tuple[Step, ...], Trail] = {}
        for _ in range(_MOST_STEPS):
            beam = heapq.nlargest(
                _BEAM, beam, key=lambda trail: trail.score + _ANCHOR_GAIN * trail.anchors_met
            )
            for trail in beam:
                last = self._edges[trail.steps[-1]].end
                if trail.anchors_met == len(anchors) and (not ends_at_anchor or last == anchors[-1]):
                    key = trail.steps if anchors else min(trail.steps, _backwards(trail.steps))
                    finished[key] = trail._replace(score=trail.score + self._end_scores[last])
            beam = [
                extended(trail, step, cost)
                for trail in beam
                for step, cost in self._turns[trail.steps[-1]]
                if trail.steps.count(step) + trail.steps.count(step ^ 1) < 2
            ]
        return heapq.nlargest(_CANDIDATES, finished.values())

    def _completed(self, main: Trail, others: list[Trail]) -> Explanation:
        """Adds routes for as long as one earns more than it costs."""
        chosen, score = [main.steps], main.score - self._shortness(main.steps)
        while len(chosen) < _MOST_ROUTES:
            walked = {step for steps in chosen for step in steps}
            starts, ends = ({self._edges[steps[at]][at % 2] for steps in chosen} for at in (0, -1))
            gain, best = 0.0, None
            for trail in others:
                for steps in (trail.steps, _backwards(trail.steps)):
                    if any(step ^ 1 in walked for step in steps):
                        continue
                    first, last = self._edges[steps[0]].start, self._edges[steps[-1]].end
                    own = sum(
                        self._gains[edge] for edge in {step // 2 for step in steps if step not in walked}
                    )
                    own += self._end_scores[first] * (first not in starts) + self._end_scores[last] * (
                        last not in ends
                    )
                    if (own := own - trail.turning - _ROUTE_COST - self._shortness(steps)) > gain:
                        gain, best = own, steps
            if best is None:
                break
            chosen.append(best)
            score += gain
        return Explanation(score, [[self._edges[step] for step in steps] for steps in chosen])

    def _shortness(self, steps: Sequence[Step]) -> float:
        return _SHORT_ROUTE_COST * max(0, 1 - sum(self._lengths[step // 2] for step in steps))

    def _heading(self, step: Step) -> Floats:
        """In which it leaves its node. Thinning bends the road just there, so this looks further along."""
        points, reach = [self._edges[step].points], max(9, 1.6 * self._width)
        while length_of(line := np.concatenate(points)) < reach and len(points) < 4:
            onwards = [each for each in self._seen_from(self._edges[step].end) if each != step ^ 1]
            if len(onwards) != 1:
                break
            points.append(self._edges[step := onwards[0]].points)
        along = distances_along(line)
        near, far = np.searchsorted(along, np.array([0.25, 1]) * min(reach, along[-1])).clip(0, len(line) - 1)
        return unit(line[far] - line[min(near, far - 1)])

    def _seen_from(self, node: Node) -> list[Step]:
        return [step for step in self._leaving[node] if not self._edges[step].is_bridge]

    def _turn_cost(self, step: Step, following: Step) -> float:
        arms = len(self._seen_from(self._edges[step].end))
        if arms < 3 and not (self._edges[step].is_bridge or self._edges[following].is_bridge):
            return 0
        right_angles = math.acos(np.clip(-self._headings[step ^ 1] @ self._headings[following], -1, 1)) / (
            math.pi / 2
        )
        return (_CROSSING_TURN_COST if arms > 3 else _RIGHT_ANGLE_COST) * right_angles**2 + 12 * max(
            0, right_angles - 1.15
        )


def _gain(edge: Edge) -> float:
    rates = np.interp(edge.support, (0, _NEUTRAL_SUPPORT, 0.8), (-_UNSEEN_COST, 0, _SEEN_GAIN))
    return float(rates.mean())


def _backwards(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    return tuple(step ^ 1 for step in reversed(steps))
