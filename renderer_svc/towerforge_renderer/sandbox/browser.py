"""A sandbox's Chromium: starts it confined and without a network, and measures its CPU time and memory."""

import asyncio
import contextlib
import math
import os
import re
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple, Self

import psutil

from towerforge.limits import MIB
from towerforge.processes.stopwatch import process_tree
from towerforge_renderer.chromium import BACKEND_FLAGS, ENVIRONMENT, NO_DEADLINES, BrowserError, kill
from towerforge_renderer.sandbox.confinement import Confinement, has_seccomp_filter
from towerforge_renderer.sandbox.devtools import DevTools

_NO_NETWORK = [
    # Nothing resolves, not even an address in numbers. Requests are answered over the pipe, or not at all.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    # WebRTC's UDP is the one way out that asks no resolver.
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
]
_FLAGS = [
    *NO_DEADLINES,
    "--headless",
    "--remote-debugging-pipe",
    # A process for each frame would cost several times what a program does.
    "--disable-features=IsolateSandboxedIframes,WebRtcHideLocalIpsWithMdns,MediaRouter",
    # Optimised code dies with its frame, so it pays only for functions sixteen times as hot as usual.
    "--js-flags=--invocation-count-for-maglev=8000 --invocation-count-for-turbofan=48000"
    " --invocation-count-for-maglev-osr=1600 --invocation-count-for-osr=8000",
    # Media queries find a mouse, so pages show no controls for touch screens.
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
    "--disable-background-networking",
    "--disable-background-timer-throttling",
    "--disable-breakpad",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--disable-renderer-backgrounding",
    "--force-color-profile=srgb",
    "--hide-scrollbars",
    "--lang=en-US",
    "--mute-audio",
    "--no-first-run",
    "--password-store=basic",
    "--use-mock-keychain",
]
# Chromium takes the pipe as its files 3 and 4.
_WITH_PIPE = ("/bin/sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh")
# Prefixes of the variables that it gets. The rest of our environment may hold secrets.
_INHERITED = re.compile(r"PATH|(LD|EGL|LIBGL|LP|MESA|NVIDIA|VK|__EGL|FONTCONFIG)_|__GL")
# Mesa takes seconds to compile a rich scene's shaders, unless it has them from an earlier program. At full
# weight, whether a good page runs out of time would depend on which pages came before it.
_GRAPHICS_SHARE = 1 / 3
_RESCAN_SECONDS = 2.0
_NOBODY = 65534
_MAX_MESSAGE_BYTES = 96 * MIB


class LaunchOptions(NamedTuple):
    executable: str
    backend: str
    confinement: Confinement
    shader_cache: Path | None
    """Where Mesa may keep compiled shaders, if the launcher confines it."""


class Usage(NamedTuple):
    seconds: float
    """Of processor time, with the graphics process's at `_GRAPHICS_SHARE`."""
    memory: int


class SandboxBrowser:
    def __init__(self, process: asyncio.subprocess.Process, folder: Path, sandboxed: bool) -> None:
        assert process.stdout and process.stdin
        self.devtools = DevTools(process.stdout, process.stdin)
        self._process = process
        self._folder = folder
        self._sandboxed = sandboxed
        self._processes: set[psutil.Process] = set()
        self._graphics: set[psutil.Process] = set()
        self._last_scan = -math.inf

    @classmethod
    async def start(cls, options: LaunchOptions) -> Self:
        folder = Path(tempfile.mkdtemp(prefix="sandbox-"))
        environment = {name: value for name, value in os.environ.items() if _INHERITED.match(name)}
        environment |= {"HOME": str(folder), "TMPDIR": str(folder), "TZ": "UTC", "LANG": "en_US.UTF-8"}
        # Most shaders draw only once, so LLVM's optimiser costs Mesa more time than it saves.
        environment["GALLIVM_PERF"] = "nopt"
        confinement = options.confinement
        if cache := options.shader_cache if confinement.launcher else None:
            environment |= {"MESA_SHADER_CACHE_DIR": str(cache), "MESA_SHADER_CACHE_MAX_SIZE": "64M"}
        else:
            # The cache's thread would keep Chromium from confining the graphics process itself.
            environment["MESA_SHADER_CACHE_DISABLE"] = "true"
        flags = [*_NO_NETWORK, *_FLAGS, *BACKEND_FLAGS[options.backend], f"--user-data-dir={folder}"]
        try:
            flags += confinement.flags(folder, cache or Path(os.devnull))
            identity = _become_nobody(folder, *folder.iterdir(), cache) if confinement.as_nobody else {}
            process = await asyncio.create_subprocess_exec(
                *_WITH_PIPE,
                options.executable,
                *flags,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                limit=_MAX_MESSAGE_BYTES,
                env=ENVIRONMENT | environment,
                cwd=folder,
                start_new_session=True,
                **identity,
            )
        except OSError as error:
            shutil.rmtree(folder, ignore_errors=True)
            raise BrowserError(f"Chromium cannot be started: {error}") from error
        return cls(process, folder, confinement.sandboxed)

    def processes(self) -> set[psutil.Process]:
        # Looking for processes takes long, and there are new ones only after a crash.
        if time.monotonic() - self._last_scan > _RESCAN_SECONDS:
            self._last_scan = time.monotonic()
            self._processes.update(process_tree(self._process.pid))
            self._graphics = set(filter(_is_graphics, self._processes))
        return self._processes

    def usage(self) -> Usage:
        seconds, memory = 0.0, 0
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                times = process.cpu_times()
                seconds += (times.user + times.system) * (_GRAPHICS_SHARE if process in self._graphics else 1)
                memory += process.memory_info().rss
        return Usage(seconds, memory)

    def confines_graphics(self) -> bool:
        """Whether the process that runs shaders is confined. On macOS, Chromium's sandbox sees to that."""
        if sys.platform != "linux":
            return self._sandboxed
        with contextlib.suppress(psutil.Error, OSError):
            graphics = list(filter(_is_graphics, process_tree(self._process.pid)))
            return bool(graphics) and all(map(has_seccomp_filter, graphics))
        return False

    async def close(self) -> None:
        """Kills rather than asks, since a busy browser would not answer."""
        self.devtools.close()
        if self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
        kill(self._processes)
        await self._process.communicate()
        await asyncio.to_thread(shutil.rmtree, self._folder, ignore_errors=True)


def _is_graphics(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return "--type=gpu-process" in " ".join(process.cmdline())
    return False


def _become_nobody(*paths: Path | None) -> dict[str, Any]:
    for path in filter(None, paths):
        os.chown(path, _NOBODY, _NOBODY)
    graphics_groups = {device.stat().st_gid for device in Path("/dev").glob("dri/*")} - {0}
    return {"user": _NOBODY, "group": _NOBODY, "extra_groups": sorted(graphics_groups)}
