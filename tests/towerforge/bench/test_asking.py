"""`towerforge bench` against a scripted chat API."""

import json
import threading
import time

import pytest
import tenacity

from tests.support.freeform import BLUE_BALL, BOX, BROKEN, WIDER_BOX, fenced, folder_of
from tests.support.language_model import completion, endpoint
from towerforge.bench import retries
from towerforge.processes.child import free_port


@pytest.fixture(autouse=True)
def targets(tmp_path, monkeypatch):
    monkeypatch.setattr(retries, "_BACKOFF", tenacity.wait_fixed(0.01))
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    files = {f"box{n}.js": BOX for n in range(4)} | {f"box{n}.txt": f"Box {n}." for n in range(4)}
    return folder_of(tmp_path / "targets", files)


def test_models_come_in_their_known_order_despite_rate_limits_and_cut_off_answers(bench, tmp_path):
    replies = {
        "org/exact": fenced(BOX),
        "close": fenced(WIDER_BOX),
        "cut": completion(fenced(BOX)[:60], "length"),
        "thinks": completion(None, "length", reasoning_content=fenced(BOX)),
    }
    faults = [
        (429, {"Retry-After": "soon"}, b"slow down"),
        503,
        (200, {"Content-Length": "99"}, b"{"),
        *[429] * 12,
    ]
    requests, at_once, room = [], [], threading.Semaphore(2)

    def answer(request):
        at_once.append(room.acquire(blocking=False))
        requests.append(request)
        time.sleep(0.01)
        room.release()
        return faults.pop(0) if faults else replies[request["model"]]

    with endpoint(answer) as url:
        options = "targets", *(f"--model={name}" for name in replies), "--url", url, "--concurrency=2"
        rows = bench(*options, "--param", "max_tokens=20").rows
        assert [(name, row["rank"], row["failures"]) for name, row in rows.items()] == [
            ("org-exact", 1, {}),
            ("close", 2, {}),
            ("cut", 3, {"cut off": 4}),
            ("thinks", 3, {"cut off": 4}),
        ]
        assert len(requests) == 16 + 15 and all(at_once)
        assert {(each["max_tokens"], each["key"]) for each in requests} == {(20, None)}
        assert requests[0]["messages"][1]["content"][0]["image_url"]["url"].startswith("data:image/png")

        (saved := tmp_path / "out/answers/close/box1.md").unlink()
        assert bench(*options, "--param", "max_tokens=20").rows == rows and len(requests) == 31
        for changed in ([], ["--param", "max_tokens=20", "--url", f"{url}/other"]):
            assert "another target, address or options" in bench(*options, *changed, status=2).stderr
        assert saved.read_text() == replies["close"]


def test_a_rate_limit_is_waited_out_for_as_long_as_the_api_asks(bench):
    replies, times = [(429, {"Retry-After": "0.5"}, b""), completion("cut", "error"), BOX], []
    with endpoint(lambda _: times.append(time.monotonic()) or replies.pop(0)) as url:
        assert bench("targets", "--model=m", "--url", url, "--limit=1").rows["m"]["reward"] == 1
    assert times[1] - times[0] >= 0.5


def test_a_conversation_gets_feedback_and_goes_on_after_an_outage(bench, tmp_path, monkeypatch):
    monkeypatch.setattr(retries, "_PATIENCE_SECONDS", 0)
    replies, requests = [fenced(BROKEN), *[500] * 4, fenced(WIDER_BOX), fenced(BLUE_BALL)], []
    with endpoint(lambda request: requests.append(request) or replies.pop(0)) as url:
        options = "targets", "--model=m", "--url", url, "--turns=3", "--limit=1"
        assert "answered 500; the same command goes on" in bench(*options, status=1).stderr
        assert not (tmp_path / "out/report.html").exists()
        row = bench(*options).rows["m-3-turns"]
    *_, broken, error, close, picture = (message["content"] for message in requests[-1]["messages"])
    assert (broken, close) == (fenced(BROKEN).strip(), fenced(WIDER_BOX).strip())
    assert "line 4: ReferenceError" in error and picture[0]["type"] == "image_url"
    turns = json.loads((tmp_path / "out/answers/m-3-turns/conversations/box0.json").read_text())["turns"]
    assert row["reward"] == pytest.approx(turns[1]["reward"], abs=1e-3) and len(turns) == 3


def test_a_refusal_is_a_result_and_is_asked_again(bench):
    refusals = {
        "Box 1.": (400, {}, b"too long"),
        "Box 2.": completion(None, "content_filter"),
        "Box 3.": b'{"error": {"code": 403, "message": "Flagged by moderation"}}',
    }
    with endpoint(lambda request: refusals.pop(request["messages"][1]["content"][-6:], BOX)) as url:
        options = "targets", "--model=m", "--url", url, "--text"
        assert bench(*options).rows["m-text"]["failures"] == {"refused": 3}
        assert bench(*options).rows["m-text"]["reward"] == 1


@pytest.mark.parametrize(
    ("reply", "options", "status", "cause"),
    [
        (400, [], 2, "if it takes no pictures, add --text"),
        (401, [], 2, "name its key with --key-from"),
        ((403, {}, b"for-openai is wrong"), ["--key-from=OPENAI_API_KEY"], 2, "403: *** is wrong"),
        ((404, {}, b"no such model"), [], 2, "404: no such model"),
        (b"<html>", [], 1, "not a chat completion: <html>"),
        (BOX, [f"--url=http://127.0.0.1:{free_port()}"], 1, "does not answer"),
        (BOX, ["--url=localhost:8000"], 2, "not a URL"),
    ],
)
def test_an_api_that_cannot_answer_stops_the_command_with_its_cause(bench, reply, options, status, cause):
    with endpoint(lambda _: reply) as url:
        assert (
            cause in bench("targets", "--model=m", "--url", url, "--limit=1", *options, status=status).stderr
        )
