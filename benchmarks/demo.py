"""How the learner's time divides in the RL of `towerforge demo`."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

WAITS = ("render", "reward", "policy")


def main() -> None:
    for options in ([], ["--levels"]):
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "towerforge", "demo", "--out", f"{folder}/demo", *options]
            subprocess.run(command, check=True, capture_output=True)
            shares = json.loads(Path(folder, "demo/summary.json").read_text())["rl"]["time_split"]
        waiting = sum(shares.get(activity, 0) for activity in WAITS)
        print(f"\n{' '.join(['towerforge demo', *options])}: the learner waits for {waiting:.0%} of RL")
        print("  " + ", ".join(f"{activity} {share:.0%}" for activity, share in shares.items()))


if __name__ == "__main__":
    main()
