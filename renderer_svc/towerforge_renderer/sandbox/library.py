"""The pinned three.js and its addons, under the many addresses by which programs ask for them."""

import json
import re
from pathlib import Path
from urllib.parse import quote

from towerforge.levels.kit import THREE_FOLDER
from towerforge.linker import Linker, without_comments

ORIGIN = "http://sandbox.invalid"
ADDONS_URL = f"{ORIGIN}/three/examples/jsm/"

_RUNTIME = Path(__file__).resolve().parent.parent / "runtime"
_ADDONS = THREE_FOLDER.resolve() / "examples/jsm"
_CORE = re.compile(r"/three(@[^/]*|(\.module|\.core)?(\.min)?\.m?js)?/?$", re.IGNORECASE)
_ADDON = re.compile(r"/(?:examples/jsm?|addons)/(.+?)(?:\.min)?(?:\.js)?$")
_ENDINGS = re.compile(r"(\.(esm|umd|module|min|js))+$")
_MAKES_IDS = re.compile(r"\bgenerateUUID\s*(?:[:=]\s*function\s*)?\(\s*\)\s*\{")
_LONGEST_PATH = 300
# Small libraries that come with three.js, by their packages' names: each one's file, and its global.
_COMPANIONS = {
    "lil-gui": ("libs/lil-gui.module.min.js", "window.lil = exports"),
    "dat.gui": ("libs/lil-gui.module.min.js", "window.dat = exports"),
    "stats": ("libs/stats.module.js", "window.Stats = exports.default"),
    "tween": ("libs/tween.module.js", "window.TWEEN = exports"),
}


class Library:
    """Making one takes about a second."""

    def __init__(self) -> None:
        linker = Linker()
        # Each frame pays for every byte of the script, and twice if any character is beyond Latin-1.
        linked = without_comments(linker.expression(_RUNTIME / "start.js"))
        linked = _with_own_random_ids(linked)
        linked = re.sub(r"[\u0100-\uffff]", lambda found: f"\\u{ord(found[0]):04x}", linked)
        self.runtime = f"{linked}\n//# sourceURL=towerforge"
        self._names = linker.exports[_RUNTIME / "three.js"]
        self._core = f"export const {{{','.join(self._names)}}} = __towerforge.three;"
        self._addons = {path.relative_to(_ADDONS).as_posix(): path for path in sorted(_ADDONS.rglob("*.js"))}
        self._by_name = {
            path.stem: name
            for name, path in self._addons.items()
            if path.stem not in self._names
            and not name.startswith(("tsl/", "inspector/", "libs/", "offscreen/"))
        }
        self._classic: dict[str, str] = {}
        imports = {
            "three": _data_url(self._core),
            "three/addons/": ADDONS_URL,
            "three/examples/jsm/": ADDONS_URL,
            **{name: f"{ORIGIN}/{name}" for name in ("lil-gui", "dat.gui", "stats.js", "@tweenjs/tween.js")},
            "towerforge/kit": _data_url("export const { Level, Skin, loadKit } = __towerforge.kit;"),
        }
        self.import_map = f'<script type="importmap">{json.dumps({"imports": imports})}</script>'

    def has_addon(self, name: str) -> bool:
        return name in self._by_name

    def script(self, path: str, classic: bool) -> str | None:
        """What stands for the script at a URL's `path`, as a classic script or as a module."""
        path = path.removesuffix("/+esm")
        if len(path) > _LONGEST_PATH:
            return None
        if path.endswith(".css"):
            # Bundlers let a module import its style sheet.
            return ""
        if _CORE.search(path):
            return "" if classic else self._core
        stem = _ENDINGS.sub("", path.rpartition("/")[2].partition("@")[0])
        name, publish = _COMPANIONS.get(stem.lower(), (None, ""))
        if not name:
            named = _ADDON.search(path)
            exact = [f"{named[1]}{ending}" for ending in (".js", ".min.js")] if named else []
            name = next((found for found in exact if found in self._addons), self._by_name.get(stem))
            publish = f"Object.assign(THREE, {{ {json.dumps(stem)}: exports }}, exports)"
        if not name:
            return None
        if classic:
            return f"{{ const exports = {self._linked(name)}; {publish}; }}"
        if f"{ORIGIN}{path}" == ADDONS_URL + name:
            return self._addons[name].read_text(encoding="utf-8")
        # One address for each addon means one copy of it, and its relative imports work.
        default = f'import * as all from "{ADDONS_URL}{name}"; export default all.default ?? all;'
        return f'export * from "{ADDONS_URL}{name}"; {default}'

    def _linked(self, name: str) -> str:
        if name not in self._classic:
            self._classic[name] = Linker(lambda _: "__towerforge.three").expression(self._addons[name])
        return self._classic[name]


def _with_own_random_ids(script: str) -> str:
    """Has three.js draw its ids from `runtime/realm/bridge.js`. Only its function's name is relied on."""
    changed, count = _MAKES_IDS.subn(r"\g<0> const Math = __towerforge.mathForIds;", script)
    if not count:
        raise RuntimeError("this three.js has no function generateUUID")
    return changed


def _data_url(module: str) -> str:
    return f"data:text/javascript,{quote(module, safe=',{}=;')}"
