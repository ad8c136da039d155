import math

import pytest

from towerforge_trainer.training.progress import Curve, Progress, RewardPeriod

pytestmark = pytest.mark.unit


def test_a_curve_stays_short_and_keeps_its_means():
    curve = Curve()
    for step in range(1, 3009):
        curve.add({"step": step} | ({"rare": 2} if 100 < step < 300 else {}))
    assert {mean for _, mean in curve.points("rare")} == {2}
    points = curve.points("step")
    assert len(points) <= 100
    assert points[-1][0] == 3008
    assert all(math.isclose(mean, end - (curve.stride - 1) / 2) for end, mean in points)


def test_no_point_of_a_rewards_curve_holds_another_reward():
    progress = Progress()
    for preset, steps, reward in [("unused", 0, 9), ("one", 101, 1), ("one", 50, 1), ("other", 150, 5)]:
        progress.begin_reward(RewardPeriod(step=progress.rl.steps, renders=0, preset=preset, weights={}))
        for _ in range(steps):
            progress.rl.add({"reward": reward})
    parts = progress.points_by_reward("reward")
    assert [(period.preset, period.step, {mean for _, mean in points}) for period, points in parts] == [
        ("one", 0, {1}),
        ("other", 151, {5}),
    ]
