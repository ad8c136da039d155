from towerforge.processes.imports import lasting_imports

with lasting_imports():
    from towerforge.rpc.serving import run_service
    from towerforge_gateway.service import open_gateway

run_service("gateway", open_gateway)
