from towerforge.processes.imports import lasting_imports

with lasting_imports():
    from towerforge.rpc.serving import run_service
    from towerforge_orchestrator.service import open_orchestrator

run_service("orchestrator", open_orchestrator)
