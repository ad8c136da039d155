import os
import signal

import pytest
import torch
from hypothesis import HealthCheck, settings

from benchmarks import backbones
from tests.support.services import settings_with
from tests.support.training import replay_of
from towerforge import Client
from towerforge.processes.child import Child
from towerforge.processes.stack import LocalStack

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A script's background job ignores Ctrl-C, and would hand that down to the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("no GPU")


@pytest.fixture(scope="session", autouse=True)
def private_environment(tmp_path_factory):
    """No test sees the user's settings or data, or downloads weights through the product."""
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ:
            if name.startswith("TOWERFORGE_") and name != "TOWERFORGE_RENDERER__BROWSER":
                patch.delenv(name)
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        patch.setenv("TOWERFORGE_REWARD__DOWNLOAD", "false")
        yield


@pytest.fixture(autouse=True)
def no_service_in_unit_tests(request, monkeypatch):
    if request.node.get_closest_marker("unit"):
        assert not {"stack", "trunk"} & set(request.fixturenames), "a unit test needs no service or download"
        monkeypatch.setattr(Child, "__init__", lambda *_, **__: pytest.fail("a unit test started a service"))


@pytest.fixture(scope="session")
def trunk():
    return backbones.backbone_file()


@pytest.fixture(scope="session")
def stack(trunk, tmp_path_factory):
    """All services, with real LPIPS. Tests that break things start their own."""
    runs = tmp_path_factory.mktemp("runs")
    chosen = settings_with(
        f"reward.lpips_trunk={trunk}",
        "reward.weights.lpips=1",
        f"trainer.runs_dir={runs}",
        "renderer.cache_mb=64",
    )
    with LocalStack(chosen, ["redis", "renderer", "reward", "trainer"]) as running:
        running.runs = runs
        yield running


@pytest.fixture(scope="session")
def client(stack):
    with Client(stack.address_of("reward")) as connected:
        yield connected


@pytest.fixture
def store(stack):
    with replay_of(stack) as found:
        yield found
