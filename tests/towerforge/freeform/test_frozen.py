"""If one of these fails, published tables no longer hold. Freeze a new set; do not change the values."""

import hashlib
from collections import Counter

import pytest

from towerforge.freeform import frozen, load_tasks
from towerforge.freeform.task import category_of


@pytest.mark.unit
def test_the_tasks_never_change():
    assert (
        hashlib.sha256(frozen.FILE.read_bytes()).hexdigest()
        == "4ea229d2be8c9d3194b951290608aa2df13f95a409a8ecb71aa5042d8f2a3d40"
    )
    names = list(load_tasks("bench-v1"))
    assert set(Counter(map(category_of, names)).values()) == {20} and len(names) == 200
    assert len(set(map(category_of, names[:10]))) == 10


def test_the_reward_never_changes_whatever_the_service_s_weights(client):
    tasks = list(frozen.tasks().values())
    groups = [([tasks[n].target, tasks[n + 10].target], tasks[n].target) for n in (0, 1, 8, 9)]
    scores = client.score_groups(groups, **frozen.REWARD)
    assert [same.reward for same, _ in scores] == [1] * 4
    # Render backends differ by less than this.
    assert [other.reward for _, other in scores] == pytest.approx([0.096, 0.275, 0.330, 0.225], abs=0.02)
