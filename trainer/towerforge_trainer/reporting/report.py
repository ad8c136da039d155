"""A finished run's `report.html`, which is self-contained."""

import base64
from collections.abc import Mapping
from typing import Any

import jinja2
import numpy as np
from PIL import Image

from towerforge import Client
from towerforge.media.pictures import encode_png
from towerforge.stores.run_status import title_of
from towerforge_trainer.reporting import charts, grids
from towerforge_trainer.training.progress import Evaluation, Progress
from towerforge_trainer.training.task import Task

_EXAMPLES = 4
_EXAMPLE_SIDE = 512
_CURVES = {
    "reward": ("Mean reward of sampled episodes", "linear"),
    "best_reward": ("Mean reward of the best programs, after mutations", "linear"),
    "solved": ("Sampled episodes that end with a perfect reward", "percent"),
    "right_at_first": ("Pictures on which search found nothing to correct", "percent"),
    "playable": ("Sampled levels that are playable", "percent"),
    "entropy": ("Entropy of one action, in nats", "linear"),
    "diversity": ("Samples that differ from the others", "percent"),
    "imitation_loss": ("Loss on the best programs in replay", "linear"),
    "reference_kl": ("KL divergence from the policy before RL, in nats", "linear"),
    "value_loss": ("Loss of the value head", "log"),
}
_IN_UNITS_OF_REWARD = ("reward", "best_reward", "value_loss")

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "templates"), autoescape=True, undefined=jinja2.StrictUndefined
)
_TEMPLATES.filters["percent"] = "{:.1%}".format
_TEMPLATES.filters["count"] = "{:,}".format


def page(
    name: str,
    client: Client,
    task: Task[Any, Any],
    progress: Progress,
    summary: Mapping[str, Any],
    gif: bytes,
) -> str:
    own = task.report_template
    template = (
        _TEMPLATES.from_string(own.read_text("utf-8")) if own else _TEMPLATES.get_template("page.html.jinja")
    )
    return template.render(
        name=name,
        task=task,
        settings=task.training,
        summary=summary,
        progress=progress,
        charts=_charts(task, progress),
        frame=charts,
        gif=_data_url("gif", gif),
        examples=[_example(client, task, progress, n) for n in grids.hardest(task, progress)[:_EXAMPLES]],
    )


def _charts(task: Task[Any, Any], progress: Progress) -> list[charts.Chart]:
    headline, evaluated = task.headline, progress.evaluations_of("rl")
    since_rl = [progress.evaluations[-len(evaluated) - 1], *evaluated]
    title, lines = title_of(task.headline_text), task.charted or {headline: ""}
    held_out = {label: [(e.renders, e.held_out[name]) for e in since_rl] for name, label in lines.items()}
    changes, drawn = [period.step for period in progress.rewards[1:]], []
    if progress.renders:
        marks = [period.renders for period in progress.rewards[1:]]
        drawn.append(charts.chart(title, "programs rendered by RL", held_out, "percent", marks))
    if len(validations := progress.validations) > 1:
        steps = [*(each.step for each in validations[:-1]), progress.rl.steps]
        points = [(step, each.measures[headline]) for step, each in zip(steps, validations, strict=True)]
        title = "The same on the validation set, at each checkpoint"
        drawn.append(charts.chart(title, "RL step", {"": points}, "percent", changes))
    for metric, (title, scale) in _CURVES.items():
        if not any(mean for _, mean in progress.rl.points(metric)):
            continue
        if changes and metric in _IN_UNITS_OF_REWARD:
            drawn += [
                charts.chart(
                    f"{title}: {period.title}, from step {period.step:,}",
                    "RL step",
                    {"": own},
                    scale,
                    changes,
                )
                for period, own in progress.points_by_reward(metric)
                if own
            ]
        else:
            drawn.append(charts.chart(title, "RL step", {"": progress.rl.points(metric)}, scale, changes))
    if progress.warm_start.steps:
        loss = {"": progress.warm_start.points("loss")}
        drawn.append(charts.chart("Warm-start loss", "warm-start step", loss, "log"))
    return drawn


def _example(client: Client, task: Task[Any, Any], progress: Progress, pick: int) -> dict[str, Any]:
    truth = progress.truths[pick] if progress.truths else ""

    def answer(evaluation: Evaluation) -> dict[str, Any]:
        program = evaluation.shown[pick]
        rings = task.mistakes(program, truth).rings if truth else ()
        render = _png_url(grids.picture_of(client, program, _EXAMPLE_SIDE, rings))
        return {
            "render": render,
            "program": program,
            "caption": "".join(evaluation.captions[pick : pick + 1]),
        }

    target = truth and _png_url(grids.target_picture(client, task, truth, task.training.picture_size))
    return answer(progress.evaluations[-1]) | {"target": target, "before": answer(progress.before_rl)}


def _png_url(picture: Image.Image) -> str:
    return _data_url("png", encode_png(np.asarray(picture)))


def _data_url(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
