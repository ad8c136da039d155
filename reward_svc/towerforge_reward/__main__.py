from towerforge.processes.imports import lasting_imports

with lasting_imports():
    from towerforge.rpc.serving import run_service
    from towerforge_reward.service import open_reward

run_service("reward", open_reward)
