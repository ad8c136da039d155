"""A reward function for verl: `reward.custom_reward_function.path=pkg://towerforge.integrations.verl`."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from towerforge.client import ScoreOptions
from towerforge.client.configured import client_from_environment
from towerforge.integrations.samples import THINK, answer_of, difficulty_of, target_of

__all__ = ["compute_score"]

_FROM_VERL = ("reward_router_address", "reward_model_tokenizer")

_client = cache(client_from_environment)


def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: Any,
    extra_info: Mapping[str, Any] | None = None,
    address: str | None = None,
    *,
    prompt_opens_reasoning: bool = False,
    **kwargs: Any,
) -> dict[str, float]:
    """One sample's `score`, and `failed`, which is 1 if it drew nothing. An outage raises UnavailableError.

    `reward_kwargs` may hold the `address`, `prompt_opens_reasoning` if the chat template ends with `<think>`,
    and any of `ScoreOptions`; the preset is `code` unless they name another. A sample's `extra_info` may hold
    its `group` and `difficulty`. A process's first score pins the reward: another one raises ConflictError.
    """
    given: Any = {name: value for name, value in kwargs.items() if name not in _FROM_VERL}
    options: ScoreOptions = {"preset": "code"} | given
    extra = extra_info or {}
    options |= difficulty_of(extra.get("difficulty"), options)
    if extra.get("group") is not None:
        options["group"] = str(extra["group"])
    target = None if ground_truth is None else target_of(ground_truth)
    answer = answer_of(solution_str, THINK if prompt_opens_reasoning else "")
    (score,) = _client(address).score([answer], target, **options)
    # verl makes a column of each key, so every sample has the same ones.
    return {"score": score.reward, "failed": float(score.error is not None)}
