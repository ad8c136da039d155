"""A kit's rules: the built-in ones with its changes. `kit/rules.js` merges them in the same way."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from towerforge.errors import suggestion, unknown

Rules = Mapping[str, Any]
"""In the form of `kit/rules.json`."""

BUILT_IN: Rules = json.loads((Path(__file__).parent.parent / "kit/rules.json").read_bytes())
LIMITS = BUILT_IN["limits"]

_REQUIRED = {"towers": ("cost", "damage", "range", "reload"), "enemies": ("health", "speed", "bounty")}


def rules_of(description: Mapping[str, Any]) -> Rules:
    """From a kit's description. A table that names a new kind has only the kinds that it names."""
    rules = {
        **BUILT_IN,
        **description.get("economy", {}),
        "building_sites": description.get("building_sites", False),
    }
    for table in _REQUIRED:
        built_in, own = BUILT_IN[table], description.get(table, {})
        names = own if own.keys() - built_in else built_in
        rules[table] = {
            name: BUILT_IN["defaults"][table] | built_in.get(name, {}) | own.get(name, {}) for name in names
        }
    enemies = rules["enemies"]
    if waves := description.get("waves"):
        rules["waves"] = [
            {"count": enemies.get(w["kind"], {}).get("count"), "strength": 1} | w for w in waves
        ]
    elif list(enemies) != list(BUILT_IN["enemies"]):
        rules["waves"] = [
            {"kind": kind, "count": each["count"], "strength": 1} for kind, each in enemies.items()
        ]
    return rules


def by_tier(value: float | list[float]) -> list[float]:
    return value if isinstance(value, list) else [value]


def built_in_tower_like(tower: Mapping[str, Any]) -> str:
    """Whose look a tower without a model takes."""
    if any(by_tier(tower.get("splash", 0))):
        return "cannon"
    return "mage" if tower.get("pierces") or any(by_tier(tower.get("slow", 0))) else "archer"


def problems_of(rules: Rules) -> Iterator[str]:
    """Why the rules make no game. Each check relies on those before it, so take only the first."""
    for table, fields in _REQUIRED.items():
        for name, kind in rules[table].items():
            if missing := [field for field in fields if field not in kind]:
                guess = suggestion(name, BUILT_IN[table])
                yield f"{table}.{name}{guess}: a new kind needs {', '.join(missing)}"
    for name, tower in rules["towers"].items():
        yield from (f"towers.{name}{problem}" for problem in _tower_problems(tower))
    armed = [tower for tower in rules["towers"].values() if any(by_tier(tower["damage"]))]
    for name, enemy in rules["enemies"].items():
        layer, moves = ("air", "flies") if enemy["flying"] else ("ground", "walks")
        if not (reaching := [tower for tower in armed if tower["targets"] in ("all", layer)]):
            remedy = f'"targets": "{layer}" or "all"'
            yield f"enemies.{name} cannot be hurt: it {moves}, and no tower with damage has {remedy}"
        if enemy["armor"] == 1 and not any(tower["pierces"] for tower in reaching):
            yield f"enemies.{name} cannot be hurt: its armor is 1, and no tower that can hit it pierces"
    if (cheapest := min(by_tier(tower["cost"])[0] for tower in armed)) > rules["gold"]:
        yield f"economy.gold is {rules['gold']}, and the cheapest tower with damage costs {cheapest}"
    for number, wave in enumerate(rules["waves"]):
        if wave["kind"] not in rules["enemies"]:
            yield f"waves.{number}: {unknown('enemy', wave['kind'], rules['enemies'])}"


def _tower_problems(tower: Mapping[str, Any]) -> Iterator[str]:
    tiers = len(by_tier(tower["cost"]))
    for field in ("damage", "range", "reload", "splash", "slow"):
        if isinstance(tower[field], list) and len(tower[field]) != tiers:
            advice = "give a number for each, or one for all"
            yield f".{field} is for {len(tower[field])} tiers, and its cost for {tiers}; {advice}"
    if len(tower.get("upgraded", ())) >= tiers:
        yield f".upgraded has {len(tower['upgraded'])} models, and its cost has {tiers - 1} upgrades"
    if "model" not in tower and tower.keys() & {"upgraded", "head"}:
        yield ' needs a "model" to go with "upgraded" or "head"'
    if not any([*by_tier(tower["damage"]), *by_tier(tower["slow"])]):
        yield " does nothing: give it damage or slow"
