import pytest

from tests.support.freeform import BLUE_BALL, BOX, BROKEN, WIDER_BOX, fenced
from towerforge import Client, ConflictError, InputError, UnavailableError
from towerforge.freeform import Environment, Task
from towerforge.media.pictures import decode
from towerforge.processes.child import free_port


def test_each_answer_gets_its_render_error_console_and_score_and_the_best_counts(client):
    episode, request = Environment(client, turns=3).reset(Task("box", BOX, "A red box."))
    assert request.picture == client.render([BOX])[0].png() and "red" not in request.text
    assert (episode.reward, episode.done) == (-1, False)

    failed = episode.step(fenced(BROKEN))
    assert failed.picture is None and failed.message()["content"] == failed.text
    for part in ("line 4: ReferenceError", "That line is: scene.add(missing);", "starting", "Tries left: 2"):
        assert part in failed.text
    close, far = episode.step(fenced(WIDER_BOX)), episode.step(BLUE_BALL)
    assert close.picture == client.render([WIDER_BOX])[0].png() and f"{close.score.reward:.3f}" in close.text
    assert episode.done and episode.reward == close.score.reward > far.score.reward > failed.score.reward
    with pytest.raises(ConflictError, match="has ended"):
        episode.step(BOX)


def test_a_perfect_answer_ends_an_episode_without_pictures(client):
    environment = Environment(client, pictures=False)
    episode, request = environment.reset(Task("box", BOX, "A red box."))
    assert "A red box." in request.text
    assert (request.picture, episode.step(BOX).picture, episode.reward, episode.done) == (None, None, 1, True)
    with pytest.raises(InputError, match=r"no description.*box\.txt"):
        environment.reset(Task("box", BOX))


def test_a_render_has_the_proportions_of_a_target_picture(client):
    episode, request = Environment(client).reset(Task("box", client.render([BOX], size=(320, 160))[0].png()))
    assert decode(request.picture).shape == decode(episode.step(WIDER_BOX).picture).shape == (128, 256, 3)


@pytest.mark.unit
def test_an_outage_takes_no_turn():
    with Client(f"127.0.0.1:{free_port()}", timeout=0.2) as nowhere:
        episode, _ = Environment(nowhere, turns=1, pictures=False).reset(Task("box", BOX, "A red box."))
        with pytest.raises(UnavailableError):
            episode.step(BOX)
    assert not (episode.scores or episode.done)
