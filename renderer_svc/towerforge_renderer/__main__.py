import os

from towerforge.processes.imports import lasting_imports

# Browsers are started by a fork that execs at once, of which gRPC need not know or complain.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")

with lasting_imports():
    from towerforge.rpc.serving import run_service
    from towerforge_renderer.service import open_renderer

run_service("renderer", open_renderer)
