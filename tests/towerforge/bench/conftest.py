import json

import pytest

from tests.support.cli import run_cli


@pytest.fixture
def bench(stack, tmp_path):
    """Runs the command in `tmp_path`. Its result has `rows` by name."""

    def run(*arguments, status=0, out="out"):
        server = "--server", stack.address_of("reward")
        result = run_cli("bench", *arguments, "--out", out, "--json", *server, cwd=tmp_path, status=status)
        result.rows = {row["label"]: row for row in json.loads(result.stdout or "[]")}
        return result

    return run
