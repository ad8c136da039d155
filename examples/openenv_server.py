"""Serves free-form tasks to OpenEnv clients.

python examples/openenv_server.py bench-v1 --server HOST:PORT
"""

import argparse

import uvicorn

from towerforge.freeform import Environment
from towerforge.integrations.openenv import make_app

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("tasks", help="a folder of tasks, or bench-v1")
parser.add_argument("--server", help="the reward service, as `towerforge up` prints it")
parser.add_argument("--turns", type=int, default=3)
parser.add_argument("--port", type=int, default=8000)
options = parser.parse_args()

with Environment(options.server, turns=options.turns) as environment:
    uvicorn.run(make_app(options.tasks, environment), host="127.0.0.1", port=options.port)
