import grpc
import pytest

from towerforge.client.retry import RetryBudget, ServerState

pytestmark = pytest.mark.unit


def test_a_call_that_runs_out_of_time_names_the_last_error():
    budget = RetryBudget(ServerState("renderer:7700"), 60)
    assert str(budget.exhausted()) == "renderer:7700 has made no progress for 60 s"
    nothing = grpc.aio.Metadata()
    budget.pause_after(
        grpc.aio.AioRpcError(grpc.StatusCode.UNAVAILABLE, nothing, nothing, "no sandbox starts")
    )
    assert str(budget.exhausted()).endswith("60 s; its last error was: no sandbox starts")
