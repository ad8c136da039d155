"""Merges a kit that extends the built-in one with it. `kit/extension.js` does the same in a browser."""

from typing import Any

from towerforge.errors import InputError, unknown
from towerforge.levels import rules
from towerforge.levels.kit_file import GameChanges

GAME_FIELDS = ("game", *GameChanges.model_fields)

_ADDITIONS = ("attributes", "skins")
_WITH_RULES = ("tower", "resource", "spawn", "base")


def extended(data: dict[str, Any], base: dict[str, Any]) -> dict[str, Any]:
    """Both are descriptions. The rules know only the built-in terrain, so that stays."""
    own = dict(data)
    if own.pop("extends") != base["name"]:
        raise InputError(unknown("kit to extend", data["extends"], [base["name"]]))
    if fixed := [field for field in ("game", "palette", "themes", "terrain") if field in own]:
        raise InputError(f'a kit that extends {base["name"]} keeps its "{fixed[0]}"; leave that out')
    for field in (field for field in _ADDITIONS if isinstance(own.get(field), dict)):
        if taken := own[field].keys() & base[field]:
            raise InputError(f"{field}.{min(taken)} is already in {base['name']}; choose another name")
        own[field] = base[field] | own[field]
    changes = GameChanges.of({field: own[field] for field in GameChanges.model_fields if field in own})
    played = rules.rules_of(changes.model_dump(exclude_none=True))
    if problem := next(rules.problems_of(played), None):
        raise InputError(problem)
    if isinstance(added := own.get("objects", {}), dict):
        own["objects"] = _objects(base["objects"], added, played)
    return base | {"name": None} | own


def _objects(built_in: dict[str, Any], added: dict[str, Any], played: rules.Rules) -> dict[str, Any]:
    towers = {}
    for name, tower in played["towers"].items():
        towers[name] = built_in.get(name) or built_in[rules.built_in_tower_like(tower)]
        if towers[name]["statement"] != "tower" or name == "site":
            raise InputError(f"towers.{name}: that is the name of another object; choose another")
    objects = {
        name: kind for name, kind in built_in.items() if name in towers or kind["statement"] != "tower"
    }
    objects |= towers | ({"site": rules.BUILT_IN["site"]} if played["building_sites"] else {})
    for name, kind in added.items():
        if name in towers:
            raise InputError(f'objects.{name} is already a tower; give its model under "towers"')
        if name in objects:
            if not (isinstance(kind, dict) and kind.keys() - {"statement"} == {"model"}):
                raise InputError(f'objects.{name} is already in the game, so it takes only a "model"')
            kind = objects[name] | {"model": kind["model"], "parts": []}
        elif isinstance(kind, dict) and (
            kind.get("span", [1, 1]) != [1, 1] or kind.get("statement") in _WITH_RULES
        ):
            raise InputError(
                f'objects.{name}: the game takes new objects only as scenery of one cell, such as a "prop"'
            )
        objects[name] = kind
    return objects
