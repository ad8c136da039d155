"""A finished run's `summary.json`."""

from statistics import fmean
from typing import Any, get_args

from towerforge_trainer.training.progress import Progress, Stage
from towerforge_trainer.training.task import Task

FORMAT = 1


def summarise(task: Task[Any, Any], progress: Progress) -> dict[str, Any]:
    settings = task.training
    total, busy = sum(progress.seconds.values()), [mean for _, mean in progress.rl.points("gpu_utilisation")]
    split = {activity: round(seconds / total, 4) for activity, seconds in progress.seconds.items()}
    return {
        "format": FORMAT,
        "task": settings.task,
        "policy": settings.model.policy,
        "headline": task.headline,
        "headline_text": task.headline_text,
        "proxy": progress.proxy,
        "held_out": {
            stage: evaluations[-1].held_out
            for stage in get_args(Stage)
            if (evaluations := progress.evaluations_of(stage))
        },
        "held_out_levels": task.held_out_count(),
        "held_out_set": progress.held_out_set,
        "preset": progress.rewards[-1].preset,
        "reward_weights": progress.reward_weights[-1],
        "earlier_reward_weights": progress.reward_weights[:-1],
        "warm_start": {
            "labelled_levels": 0 if progress.labelled is None else settings.warm_start.levels,
            "labelled_exact": progress.labelled,
            "steps": progress.warm_start.steps,
        },
        "rl": {
            "rule": settings.rl.rule,
            "steps": progress.rl.steps,
            "seconds": round(progress.rl_seconds, 1),
            "renders": progress.renders,
            "episodes": progress.episodes,
            "episodes_per_hour": round(3600 * progress.episodes / (progress.rl_seconds or 1)),
            "gpu_utilisation": fmean(busy) if busy else None,
            "time_split": split,
            "waiting_on_services": round(split.get("render", 0) + split.get("reward", 0), 4),
            "promotions": [promotion.model_dump() for promotion in progress.curriculum.promotions],
            "failures": dict(sorted(progress.failures.items(), key=lambda entry: -entry[1])),
            "events": dict(sorted(progress.events.items())),
            "changes": [{"step": step, "setting": setting} for step, setting in progress.changes],
        },
        "validation": [validation.model_dump() for validation in progress.validations],
    }
