"""Preferences, the choice of questions, and fitting the reward's weights."""

import itertools

import numpy as np
import pytest

from benchmarks import raters
from tests.support.ratings import episode_samples, rating
from tests.support.services import ROOT
from towerforge import InputError
from towerforge.errors import ConflictError
from towerforge.feedback.calibration import agreement, calibrate
from towerforge.feedback.posterior import sample_weights
from towerforge.feedback.preferences import Attempt, TermScorer, attempts_of, preferences_in
from towerforge.feedback.selection import QuestionSelector
from towerforge.feedback.store import RatingStore
from towerforge.settings import Settings
from towerforge.settings.presets import Presets
from towerforge.stores.run_status import EpisodeSample, EpisodeSamples


def pairs_of(shown):
    return [
        [Attempt(each.target, program) for program, _ in pair]
        for each in shown.exhibits
        for pair in itertools.combinations(each.attempts, 2)
    ]


@pytest.mark.unit
def test_a_raters_last_answer_counts_and_stars_are_set_against_their_own():
    pairs = [rating(0), rating(1, first="b", second="a"), rating(2, rater="other"), rating(3, target="")]
    assert [(each.first.program, each.outcome) for each in preferences_in(pairs)] == [("b", 1), ("a", 1)]
    older = rating(4, choice="tie", time="2020-01-01T00:00:00")
    assert preferences_in([*pairs, older]) == preferences_in(pairs)
    stars = [
        rating(first="a", stars=2),
        rating(first="b", stars=5, rater="other"),
        rating(first="c", stars=3),
    ]
    assert preferences_in(stars) == [(Attempt("t", "c"), Attempt("t", "a"), 1)]


def test_the_posterior_finds_hidden_weights_despite_wrong_answers():
    rng, hidden = np.random.default_rng(1), np.array([0.7, 0.0, 0.3])
    differences = rng.normal(size=(400, 3)) * rng.lognormal(0, 2, (400, 1))
    outcomes = ((differences @ hidden > 0) ^ (rng.random(400) < 0.1)).astype(float)
    few, many = (sample_weights(differences[:n], outcomes[:n], np.ones(3)) for n in (10, 400))
    assert many.mean(axis=0) == pytest.approx(hidden, abs=0.05)
    assert many.std(axis=0).max() < few.std(axis=0).max() / 3


@pytest.mark.slow
def test_a_few_simulated_ratings_raise_the_held_out_agreement(client, tmp_path):
    store, rated, hidden = RatingStore(tmp_path), episode_samples("rated", 8), {"color": 1, "playable": 0.5}
    raters.rate(client, store, rated, hidden, 1)
    assert store.count() == 1
    choices = {1: "first", 0.5: "tie", 0: "second"}
    store.add(
        rating(100 + n, target=a.target, first=a.program, second=b.program, choice=choices[outcome])
        for n, (a, b, outcome) in enumerate(raters.verdicts(client, hidden, pairs_of(rated)))
    )
    found = calibrate(client, store.all(), ["color", "playable", "ssim"])
    assert found.agreement_after >= 0.9 and found.agreement_after > found.agreement_before
    assert found.weights["color"] > found.weights.get("ssim", 0)


@pytest.mark.slow
def test_simulated_ratings_teach_the_reward(client, tmp_path):
    store, rated, hidden = RatingStore(tmp_path), episode_samples("rated", 24), {"color": 1, "playable": 0.5}
    raters.rate(client, store, rated, hidden, 40)
    assert len({each.key for each in store.all()}) == 40

    def contested(pairs):
        differences = TermScorer(client, ["color", "lpips", "ms_ssim", "playable", "ssim"]).differences(pairs)
        return np.mean((differences.max(axis=1) > 0) & (differences.min(axis=1) < 0))

    assert contested(list(map(attempts_of, store.all()))) > 1.5 * contested(pairs_of(rated))
    with pytest.raises(ConflictError, match="29 of the 30"):
        calibrate(client, [each for each in store.all() if each.choice != "tie"][:29])
    store.add([rating(99, target="target.png")])
    assert QuestionSelector(client, store).next({"rated": rated}, "one", "pairs")
    found = calibrate(client, store.all())
    assert found.left_out == 1
    new = raters.verdicts(client, hidden, pairs_of(episode_samples("new", 16)))
    before, after = (
        agreement(client, new, [own] * len(new)) for own in (found.earlier_weights, found.weights)
    )
    assert after >= 0.9 and after > before + 0.05


def test_a_term_that_tells_no_pair_apart_is_not_fitted(client):
    target = (ROOT / "examples/river-crossing.js").read_text()
    near = target.replace("level.hill([2, 3], [4, 4]);", "")
    pairs, scorer = (
        [[Attempt(target, target), Attempt(target, near)]],
        TermScorer(client, ["color", "playable"]),
    )
    assert (scorer.differences(pairs) > 0).all()
    assert scorer.varying_terms(pairs).tolist() == [True, False]


def test_designs_are_asked_about_by_how_close_their_rewards_are(client, tmp_path):
    shown = EpisodeSamples(exhibits=[EpisodeSample(number=0, attempts=[("a", 0.1), ("b", 0.9), ("c", 0.8)])])
    question = QuestionSelector(client, RatingStore(tmp_path)).next({"run": shown}, "one", "pairs")
    assert sorted(question.programs) == ["b", "c"]


def test_a_saved_preset_is_served_and_never_replaced(client):
    presets, programs = (
        Presets(Settings().data_dir),
        ["new Level().hill([1, 1])", "new Level().water([1, 1])"],
    )
    name = presets.save(None, {"color": 2})
    assert presets.save(None, {"ssim": 1}) != name and client.weights(name) == {"color": 2}
    assert list(client.score(programs[:1], programs[1], preset=name)[0].terms) == ["color"]
    for taken in (name, "fast", "../fast"):
        with pytest.raises(InputError):
            presets.save(taken, {"ssim": 1})
    presets.path("odd").write_text('{"weights": {"nope": 1},}')
    presets.path("cut").write_text('{"weights": {"ssim": -1}}')
    for bad, message in {
        "odd": "unknown term 'nope'",
        "cut": "weights.ssim",
        "none": "unknown preset",
    }.items():
        with pytest.raises(InputError, match=message):
            client.score(programs[:1], programs[1], preset=bad)
