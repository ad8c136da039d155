"""The embedded V8 engines that run the rules."""

import json
import subprocess
import sys
from pathlib import Path

import playwright

from tests.support.levels import FOREST
from towerforge.game import engine
from towerforge.levels.level_json import level_to_data


def test_threads_of_any_age_can_play_at_once_in_a_new_process():
    script = """if True:
        from concurrent.futures import ThreadPoolExecutor
        from towerforge.game import playtest
        from towerforge.levels import generate_level
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(playtest, [generate_level(1, (6, 6))] * 4))
        print(all(result == playtest(generate_level(1, (6, 6))) for result in results))
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (0, "True\n")


def test_another_build_of_v8_plays_the_same_games():
    rules = json.dumps(FOREST.kit.rules)
    script = f"""import {{ playtest }} from "{(engine.GAME_FOLDER / "rules/playtest.js").as_uri()}";
        console.log(JSON.stringify(playtest({json.dumps(level_to_data(FOREST))}, {rules})));"""
    node = Path(playwright.__file__).parent / "driver/node"
    done = subprocess.run(
        [node, "--input-type=module"], input=script, capture_output=True, text=True, check=True
    )
    assert json.loads(done.stdout) == engine.call("playtest", FOREST)
