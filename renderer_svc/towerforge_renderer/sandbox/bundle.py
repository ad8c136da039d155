"""Bundles `runtime/` with the pinned three.js into the script that runs first in every frame."""

from pathlib import Path

from towerforge.programs import bundler
from towerforge_renderer.libraries import three_files
from towerforge_renderer.libraries.cdn import Cdn
from towerforge_renderer.libraries.packages import Packages

_RUNTIME = Path(__file__).resolve().parent.parent / "runtime"
_DECODERS = (
    "three/addons/loaders/DRACOLoader.js",
    "three/addons/loaders/KTX2Loader.js",
    "three/addons/libs/meshopt_decoder.module.js",
)


class Bundle:
    """The script, and the CDN for the libraries that are not in it."""

    def __init__(self, packages: Packages) -> None:
        # A whole document has no import map of ours, so the runtime imports its addons by their addresses.
        addons = f"{three_files.url_of(packages.pinned)}/examples/jsm"
        late = {name: name.replace("three/addons", addons) for name in (*bundler.LATE_ADDONS, *_DECODERS)}
        # Each frame pays for every byte of the script, and twice if any character is beyond Latin-1.
        full, lean = (
            three_files.with_own_random_ids(bundler.expression(_RUNTIME / name, imports=late, compact=True))
            for name in ("start.js", "start-other-release.js")
        )
        # A frame's name is its job.
        self.script = f"""name.startsWith('{{"lean":true') ? {lean} : {full}\n//# sourceURL=towerforge"""
        self.cdn = Cdn(packages, old_names=three_files.exports_of(_RUNTIME / "three.js"))
