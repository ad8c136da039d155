"""The reward weights that a user has set, which commands send with their requests."""

from towerforge.settings.loading import Layer, Resolved
from towerforge.settings.presets import BUILT_IN
from towerforge.settings.reward import Weights

WEIGHTS = "reward.weights."
# Each is rewarded by the built-in preset of its own name.
_TASKS_WITH_PRESETS = ("design", "model")


def weights_given(resolved: Resolved, preset: Layer | None = None) -> dict[str, float]:
    """The weights to send with requests.

    A preset that was chosen in the layer `preset` overrides those of lower layers, and the defaults that a
    complete file of settings lists.
    """
    defaults, weights = dict(Weights()), {}
    for name, weight in resolved.settings.reward.weights:
        if (given := resolved.given.get(WEIGHTS + name)) and (
            preset is None
            or given.layer == Layer.COMMAND_LINE
            or (given.layer >= preset and weight != defaults[name])
        ):
            weights[name] = weight
    return weights


def weights_of_run(resolved: Resolved) -> dict[str, float]:
    training = resolved.settings.training
    if training.task in _TASKS_WITH_PRESETS:
        # A file's weights for pictures are meant for other commands.
        own = {
            n: w for n, w in weights_given(resolved, Layer.UNPREFIXED).items() if n in BUILT_IN[training.task]
        }
        return own | weights_given(resolved, Layer.COMMAND_LINE)
    return weights_given(resolved, resolved.given["training.preset"].layer if training.preset else None)


def weight_assignments(resolved: Resolved) -> list[str]:
    """A run's weights, as a request to start it takes them."""
    return [f"{WEIGHTS}{name}={weight}" for name, weight in weights_of_run(resolved).items()]
