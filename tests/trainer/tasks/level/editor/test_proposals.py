"""Edits from a language model, which a scripted endpoint plays."""

import itertools
import re
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.language_model import endpoint
from tests.support.training import run_in, steps_of
from towerforge import TowerforgeError
from towerforge.levels import Level, Placement, generate_level
from towerforge.processes.child import free_port
from towerforge.settings.trainer import Proposer
from towerforge_trainer.tasks.level.editor.proposals import candidates_in
from towerforge_trainer.tasks.level.editor.task import EditorTask
from towerforge_trainer.training.language_models import language_model
from towerforge_trainer.training.replay import Replay

# The random policy cannot improve, so it is on a plateau from its second step.
PLATEAU = [
    "training.model.policy=random",
    "training.rl.steps=400",
    "training.episode_steps=1",
    "training.stuck.window=1",
    "training.stuck.least_gain=0.9",
    "trainer.proposer.model=scripted",
    "trainer.proposer.api_key=sesame",
]


def test_on_a_plateau_better_proposals_are_kept_and_learned_from(client, store, tmp_path, monkeypatch):
    requests, imitated = [], []

    def answer(request):
        requests.append(request)
        cell = re.match(r"\[\d+, \d+\]", request["messages"][-1]["content"])[0]
        return [
            "I am only a language model.",
            "level.water([0, 0], [5, 5]);",
            f"Try:\n```js\nlevel.water({cell});\nlevel.hill({cell});\nlevel.road([{cell}]);\n```",
        ][(len(requests) - 1) % 3]

    def imitation_loss(task, policy, episodes, *arguments, real=EditorTask.imitation_loss):
        imitated.extend(episodes)
        return real(task, policy, episodes, *arguments)

    accepted = []
    monkeypatch.setattr(EditorTask, "imitation_loss", imitation_loss)
    monkeypatch.setattr(EditorTask, "retry_share", 0)
    monkeypatch.setattr(
        Replay,
        "improve",
        lambda replay, origin, step, real=Replay.improve: accepted.append(step) or real(replay, origin, step),
    )
    with endpoint(answer) as url:
        run = run_in(tmp_path, *PLATEAU, f"trainer.proposer.url={url}")
        with steps_of(run, client, store) as steps:
            for _ in steps:
                if {step.program for step in accepted} & {e.best.program for e in imitated[-16:]}:
                    break
            else:
                pytest.fail(f"no accepted proposal was imitated: {run.progress.events}")
    assert run.progress.events.keys() >= {
        "stuck_steps",
        "proposals_unusable",
        "proposals_no_better",
        "proposals_accepted",
    }
    assert [requests[0][name] for name in ("path", "key", "model")] == [
        "/v1/chat/completions",
        "Bearer sesame",
        "scripted",
    ]
    assert "sesame" not in "".join(file.read_text(errors="ignore") for file in tmp_path.rglob("*.*"))


def test_a_silent_or_absent_model_does_not_hold_training_up(client, store, tmp_path):
    asked, release = threading.Event(), threading.Event()
    with endpoint(lambda _: asked.set() or (release.wait(120) and "")) as silent:
        for name, url in (("silent", silent), ("absent", f"http://127.0.0.1:{free_port()}/v1")):
            run = run_in(tmp_path / name, *PLATEAU, f"trainer.proposer.url={url}")
            with steps_of(run, client, store) as steps:
                next(
                    _
                    for _ in steps
                    if (asked.is_set() if name == "silent" else "proposals_unanswered" in run.progress.events)
                )
                assert len(list(itertools.islice(steps, 5))) == 5
            assert ("proposals_unanswered" in run.progress.events) == (name == "absent")
        release.set()


@pytest.mark.unit
@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (401, "answered 401"),
        (b"<html>", "not a chat completion"),
        (b'{"choices": []}', "not a chat"),
        (b" " * 2**23, "longer than"),
    ],
    ids=["refused", "page", "empty", "huge"],
)
def test_a_bad_reply_is_named(reply, reason):
    with endpoint(lambda _: reply) as url, pytest.raises(TowerforgeError, match=reason):
        language_model(Proposer(model="any", url=url))([])


@pytest.mark.unit
def test_statements_replace_what_is_on_their_cells():
    level = Level(["~" * 6] * 6, [Placement("tree", 1, 1), Placement("rock", 2, 2)])
    answer = """level.tower("mage", [1, 1], {color: "blue"})
        level.remove([2, 2]); level.ground([0, 0], [1, 0]); level.exec("x");"""
    *alone, together = candidates_in(answer, level)
    assert len(alone) == 3
    assert together == Level(["..~~~~", *["~" * 6] * 5], [Placement("mage", 1, 1, {"color": "blue"})])


WORDS = ["level.", "road", '"mage"', "//", *"()[]{}1,`\\é;"]


@pytest.mark.unit
@given(st.lists(st.sampled_from(WORDS)))
def test_babble_gives_levels_or_nothing(words):
    level = generate_level(0)
    for name in ("road", "remove", "tower", "wave", "camera"):
        assert all(
            c.size == level.size and c != level
            for c in candidates_in(f"level.{name}({''.join(words)})", level)
        )
