"""Jobs are sent while each part of the stack is killed or frozen in turn.

Every request has one program, and so has every job in the long forms. The results are compared with
those of a stack that is undisturbed and batches as usual.
"""

import hashlib
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from benchmarks.compose import Compose
from tests.support import containers
from tests.support.services import browser_of, eventually, replica, settings_with, signal_all
from towerforge import Client
from towerforge.levels import generate_level, print_program
from towerforge.processes.stack import LocalStack
from towerforge.v1.orchestrator_pb2 import REPLICA_STATE_SERVING

PARTS = ("renderer", "browser", "reward", "redis", "orchestrator")
FAULTS = [(part, number) for number in (signal.SIGKILL, signal.SIGSTOP) for part in PARTS]
CALLERS = 24
TARGET = print_program(generate_level("target", (8, 8)))


class Processes:
    # A local stack ends with its orchestrator, by design.
    faults = tuple(fault for fault in FAULTS if fault != ("orchestrator", signal.SIGKILL))

    def __init__(self, stack):
        self._stack = stack
        self.address = stack.address_of("reward")
        self._orchestrator = psutil.Process(replica(stack, "reward").pid).parent().parent()

    def inject(self, part, number):
        pid = replica(self._stack, {"browser": "renderer", "orchestrator": "reward"}.get(part, part)).pid
        victims = {"browser": browser_of(pid), "orchestrator": [self._orchestrator]}.get(
            part, [psutil.Process(pid)]
        )
        signal_all(victims, number)

    def revive_orchestrator(self):
        self._orchestrator.resume()

    def restarts(self):
        return sum(found.restarts for found in self._stack.replicas())

    def all_serving(self):
        return all(found.state == REPLICA_STATE_SERVING for found in self._stack.replicas())


class Containers:
    faults = FAULTS

    def __init__(self, compose):
        self._compose = compose
        self.address = compose.address("reward")
        (self._orchestrator,) = compose.containers("orchestrator")

    def inject(self, part, number):
        container = self._compose.containers("renderer" if part == "browser" else part)[0]
        if part == "browser":
            containers.signal_in(container, "chromium", number)
        else:
            container.kill() if number == signal.SIGKILL else container.pause()

    def revive_orchestrator(self):
        self._orchestrator.reload()
        self._orchestrator.unpause() if self._orchestrator.status == "paused" else self._orchestrator.start()

    def restarts(self):
        return sum(found.restarts for found in containers.replicas(self._compose).values())

    def all_serving(self):
        return containers.all_serving(self._compose)


def programs_for(jobs):
    programs = [print_program(generate_level(number, (8, 8))) for number in range(jobs)]
    programs[::50] = ["new Level("] * len(programs[::50])
    return programs


def results(client, programs):
    """Every score that came back, so that a second one would show."""
    scores = client.score(programs, TARGET, size=48, return_frames=True, hidden_views=0)
    return [(s.reward, str(s.error) if s.error else hashlib.sha256(s.frame).digest()) for s in scores]


def undisturbed_results(address, programs):
    with Client(address) as client:
        return [
            each
            for start in range(0, len(programs), 1024)
            for each in results(client, programs[start : start + 1024])
        ]


def stress(stack, programs, undisturbed):
    jobs, disturbed = len(programs), [None] * len(programs)
    with Client(stack.address) as client, ThreadPoolExecutor(CALLERS) as pool:
        for turn, (part, number) in enumerate(stack.faults):
            share = slice(turn, None, len(stack.faults))
            restarts, start = stack.restarts(), time.monotonic()
            answers = [pool.submit(results, client, [program]) for program in programs[share]]
            answers[len(answers) // 10].result()
            stack.inject(part, number)
            unanswered = sum(not future.done() for future in answers)
            disturbed[share] = [future.result() for future in answers]
            seconds = time.monotonic() - start
            print(f"{number.name} to {part}, {unanswered} unanswered: done in {seconds:.1f} s")
            assert unanswered, "the fault came too late to disturb anything"
            if part == "orchestrator":
                stack.revive_orchestrator()
            elif part != "browser":
                eventually(lambda restarts=restarts: stack.restarts() > restarts, 60)
            eventually(stack.all_serving, 90)

    assert all(len(scores) == 1 for scores in disturbed)
    assert [frame for ((_, frame),) in disturbed] == [frame for _, frame in undisturbed]
    gap = max(abs(a - b) for ((a, _),), (b, _) in zip(disturbed, undisturbed, strict=True))
    print(f"{jobs:,} jobs, each with one result and the same pixels; rewards differ by at most {gap:g}")
    assert gap < 1e-5


def stress_processes(jobs, *assignments):
    programs, roles = programs_for(jobs), ["redis", "renderer", "reward"]
    with LocalStack(settings_with(), roles) as stack:
        undisturbed = undisturbed_results(stack.address_of("reward"), programs)
    with LocalStack(settings_with("queue.job_size=1", "renderer.replicas=2", *assignments), roles) as stack:
        stress(Processes(stack), programs, undisturbed)


def test_a_killed_renderer_and_a_killed_redis_lose_no_job(own_stack):
    programs, stack = programs_for(400), Processes(own_stack)
    stack.faults = [("renderer", signal.SIGKILL), ("redis", signal.SIGKILL)]
    eventually(stack.all_serving)
    stress(stack, programs, undisturbed_results(stack.address, programs))


@pytest.mark.timeout(600)
@pytest.mark.slow
def test_every_fault_with_few_jobs():
    stress_processes(900, "orchestrator.hung_seconds=5", "queue.lease_seconds=2", "renderer.draw_seconds=3")


@pytest.mark.stress
@pytest.mark.timeout(2400)
def test_local_processes():
    stress_processes(20_000)


@pytest.mark.stress
@pytest.mark.timeout(2400)
def test_containers(monkeypatch):
    programs = programs_for(20_000)
    with Compose() as compose:
        compose.up()
        monkeypatch.setenv("TOWERFORGE_SECURITY__TOKEN", compose.token())
        undisturbed = undisturbed_results(compose.address("reward"), programs)
        compose.configure({"queue.job_size": 1})
        compose.up(renderer=2)
        (reward,) = compose.containers("reward")
        stress(Containers(compose), programs, undisturbed)
        batches = [
            containers.metric_of(reward, f"towerforge_batch_items_{part}", stage="render")
            for part in ("sum", "count")
        ]
        assert batches[0] == batches[1] > 0, "the changed setting reached the running stack"
