import os

from towerforge.processes.imports import lasting_imports

# OpenMP's idle threads spin by default, on cores that the renderer and the reward service need.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

with lasting_imports():
    import structlog

    from towerforge.rpc.serving import run_service
    from towerforge.settings import unprefixed
    from towerforge_trainer.service import open_trainer

run_service("trainer", open_trainer, lambda: unprefixed.for_trainer(structlog.get_logger().warning).settings)
