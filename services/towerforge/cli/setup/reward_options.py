"""The weights that a scoring command sends, and the networks that its own services need."""

from towerforge.client import ScoreOptions
from towerforge.client.settings import settings_at
from towerforge.settings import Settings, presets, with_changes
from towerforge.settings.given_weights import WEIGHTS, weights_given
from towerforge.settings.loading import Layer, Resolved


def reward_options(resolved: Resolved, terms: str, preset: str) -> ScoreOptions:
    """From `--terms` and `--preset`."""
    names = terms.lower().replace(",", " ").split()
    return {"terms": names, "preset": preset.lower(), "weights": _weights(resolved, preset)}


def _weights(resolved: Resolved, preset: str) -> dict[str, float]:
    """The service's own are not sent, so that it may use its stand-in for LPIPS."""
    if preset:
        return weights_given(resolved, Layer.COMMAND_LINE)
    weights, address = weights_given(resolved), resolved.settings.reward.address
    if not (weights and address):
        return {}
    theirs = settings_at(address, resolved.settings)
    return {name: weight for name, weight in weights.items() if theirs[WEIGHTS + name] != str(weight)}


def without_unused_network(settings: Settings, asked: ScoreOptions) -> Settings:
    """A service that the command starts would otherwise load LPIPS first."""
    used = asked["terms"]
    if asked["preset"] and not used:
        used = [*presets.Presets(settings.data_dir).all().get(asked["preset"], ()), *asked["weights"]]
    unused = used and "lpips" not in used and settings.reward.all_weights.keys() - {"lpips"}
    return with_changes(settings, ["reward.weights.lpips=0"]) if unused else settings
