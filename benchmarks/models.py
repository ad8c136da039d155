"""How like real models the agent's programs are, from one picture of each, and what RL adds.

The first run is the one that the others are compared with. Answers are kept in `--out`, so the same command
goes on where it was stopped. Remove that folder after a change to the code.
"""

import argparse
import json
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import Any

import numpy as np
import torch
from PIL import Image

from benchmarks.services import rendering_stack
from benchmarks.tables import print_table
from towerforge import Client, load_model
from towerforge.files.disk import write_atomically
from towerforge.media.gltf import SUFFIXES
from towerforge.media.pictures import Pixels
from towerforge.stats.intervals import estimate
from towerforge_trainer.tasks.model.cutout import cut_out
from towerforge_trainer.tasks.model.pictures import picture_of
from towerforge_trainer.tasks.model.rl.targets import family_of
from towerforge_trainer.tasks.model.weights import SHIPPED, load_policy
from towerforge_trainer.tasks.model.writer import DEFAULT_BUDGET, write_model

_PICTURE_SIDE, _SHOWN_SIDE = 256, 128
_SHOWN, _IN_A_ROW = 30, 5

Results = dict[str, list[Any]]
"""By measure, with a value for each test model."""


def models_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)


def cutouts_of(models: Sequence[bytes], client: Client) -> list[Pixels]:
    """From the renderer's default view, as `towerforge render` gives it."""
    return [cut_out(Image.fromarray(each.pixels)) for each in client.render(models, size=_PICTURE_SIDE)]


def scored(answers: Sequence[str | bytes], targets: Sequence[bytes], client: Client) -> Results:
    groups = (([answer], target) for answer, target in zip(answers, targets, strict=True))
    scores = [score for (score,) in client.score_groups(groups, preset="model")]
    return {
        term: [score.terms[term] for score in scores] for term in ("shape", "shape_chamfer", "surface_color")
    }


def bounding_boxes(targets: Sequence[bytes], client: Client) -> list[str]:
    """The true ones, in the mean colour of the triangles."""
    meshes = [render.mesh for render in client.render(targets, size=16, outputs=["mesh"]) if render.mesh]
    sides = (tuple(np.ptp(mesh.bounds(), axis=0).tolist()) for mesh in meshes)
    colors = (mesh.colors.mean(axis=0).astype(np.uint8).tobytes().hex() for mesh in meshes)
    return [
        f"export default new THREE.Mesh(new THREE.BoxGeometry{size}, "
        f'new THREE.MeshStandardMaterial({{ color: "#{color}" }}));'
        for size, color in zip(sides, colors, strict=True)
    ]


def nearest(training: Sequence[Path], cutouts: Sequence[Pixels], client: Client) -> list[bytes]:
    """The training model with the most similar picture. The silhouette counts as much as all colours."""
    models = [load_model(path) for path in training]
    known, asked = (
        torch.tensor(np.stack([(picture_of(cutout, 32) * (1, 1, 1, 3)).ravel() for cutout in each]))
        for each in (cutouts_of(models, client), cutouts)
    )
    return [models[index] for index in torch.cdist(asked, known).argmin(dim=1)]


def written(run: Path, budget: int, cutouts: Sequence[Pixels], client: Client) -> Results:
    policy, results = load_policy(run), Results(programs=[], seconds=[])
    write_model(policy, cutouts[0], client, name="warm-up", budget=2, seed=0)
    for cutout in cutouts:
        began = time.perf_counter()
        results["programs"].append(
            write_model(policy, cutout, client, name="model", budget=budget, seed=0).program
        )
        results["seconds"].append(time.perf_counter() - began)
    return results


def sheet(programs: Sequence[str], targets: Sequence[bytes], client: Client) -> Image.Image:
    """Evenly spaced targets, each with its answer on the right."""
    chosen = np.linspace(0, len(targets) - 1, min(_SHOWN, len(targets))).astype(int)
    image = Image.new("RGB", (2 * _IN_A_ROW * _SHOWN_SIDE, -(-len(chosen) // _IN_A_ROW) * _SHOWN_SIDE))
    for side, sources in enumerate((list[str | bytes](targets), list[str | bytes](programs))):
        renders = client.render([sources[index] for index in chosen], size=_SHOWN_SIDE, quality="fine")
        for place, render in enumerate(renders):
            row, column = divmod(2 * place + side, 2 * _IN_A_ROW)
            image.paste(Image.fromarray(render.pixels), (column * _SHOWN_SIDE, row * _SHOWN_SIDE))
    return image


def row_of(name: str, results: Results, first: Results | None = None) -> list[str]:
    f_score, removed = estimate(results["shape"]), ""
    if first and first is not results:
        gains = np.subtract(results["shape"], first["shape"]) / (1 - fmean(first["shape"]))
        gain = estimate(gains.tolist())
        removed = f"{gain.mean:.0%} ({gain.low:.0%} to {gain.high:.0%})"
    return [
        name,
        f"{f_score.mean:.3f} ± {f_score.high - f_score.mean:.3f}",
        removed,
        f"{fmean(results['shape_chamfer']):.3f}",
        f"{fmean(results['surface_color']):.1f}",
        f"{median(results['seconds']):.1f}, {max(results['seconds']):.1f}" if "seconds" in results else "",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, help="The folder of models that RL learned from.")
    parser.add_argument("test", type=Path, help="Other models. Families that `train` has are left out.")
    parser.add_argument("--without", nargs="*", default=[], help="Further families to leave out.")
    parser.add_argument("--runs", nargs="*", type=Path, default=[SHIPPED])
    parser.add_argument("--budgets", nargs="*", type=int, default=[1, DEFAULT_BUDGET])
    parser.add_argument("--out", type=Path, default=Path("runs/bench-models"))
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    arguments.out.mkdir(parents=True, exist_ok=True)
    training = models_in(arguments.train)
    left_out = {family_of(path.name) for path in training} | set(arguments.without)
    targets = [load_model(path) for path in models_in(arguments.test) if family_of(path.name) not in left_out]

    with rendering_stack() as (stack, _), Client(stack.address_of("reward")) as client:
        cutouts = cutouts_of(targets, client)

        def kept(name: str, measure: Callable[[], Results]) -> Results:
            if not (file := arguments.out / f"{name}.json").exists():
                write_atomically(file, json.dumps(measure()))
            return json.loads(file.read_text(encoding="utf-8"))

        def measured(run: Path, budget: int) -> Results:
            results = written(run, budget, cutouts, client)
            sheet(results["programs"], targets, client).save(arguments.out / f"{run.name} {budget}.png")
            return results | scored(results["programs"], targets, client)

        baselines = {
            "True bounding box": lambda: scored(bounding_boxes(targets, client), targets, client),
            "Nearest training model": lambda: scored(nearest(training, cutouts, client), targets, client),
        }
        rows = [row_of(name, kept(name, measure)) for name, measure in baselines.items()]
        for budget in arguments.budgets:
            runs = {
                run.name: kept(f"{run.name} {budget}", partial(measured, run, budget))
                for run in arguments.runs
            }
            first = next(iter(runs.values()))
            rows += (row_of(f"{name}, budget {budget}", results, first) for name, results in runs.items())
    print(f"{len(targets)} test models, {len(training):,} training models\n")
    print_table(
        ["Answer", "F-score", "Error removed", "Chamfer", "Colour error", "Seconds: median, most"], rows
    )


if __name__ == "__main__":
    main()
