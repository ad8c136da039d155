"""Finds networks' weights: in a file that the operator named, in a cache, or by downloading them."""

import concurrent.futures
import contextlib
import socket
import threading
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import huggingface_hub
import safetensors.torch
import structlog
import torch
import torchvision
from huggingface_hub.utils.tqdm import disable_progress_bars

from towerforge.errors import InputError
from towerforge.settings.reward import Reward
from towerforge_reward.terms import perceptual


class _Trunk(NamedTuple):
    title: str
    setting: str
    url: str
    megabytes: int


_TRUNKS = {
    "alex": _Trunk("AlexNet", "lpips_trunk", torchvision.models.AlexNet_Weights.IMAGENET1K_V1.url, 233),
    "vgg": _Trunk("VGG-16", "vgg_trunk", torchvision.models.VGG16_Weights.IMAGENET1K_V1.url, 528),
}
_RESNET = "timm/resnet18.a1_in1k"
_REACH_SECONDS = 3.0
_STALL_SECONDS = 30.0

log = structlog.get_logger()


def lpips_trunk(net: perceptual.Net, settings: Reward) -> dict[str, torch.Tensor]:
    """Raises FileNotFoundError if there is none to be had, and InputError for a file that will not load."""
    trunk = _TRUNKS[net]
    named: Path | None = getattr(settings, trunk.setting)
    path = named or _from_torchvision(trunk, settings.download)
    origin = f"reward.{trunk.setting}" if named else "torchvision's cache"
    if not path.is_file():
        raise InputError(f"{origin}: there is no file {path}")
    try:
        if path.suffix == ".safetensors":
            return perceptual.trunk_weights(net, safetensors.torch.load_file(path))
        return perceptual.trunk_weights(net, torch.load(path, "cpu", weights_only=True))
    except Exception:  # noqa: BLE001 (torch.load raises almost anything for a file that is not its own)
        raise InputError(f"{origin}: {path} does not hold torchvision's {trunk.title} weights") from None


def resnet18(settings: Reward) -> dict[str, torch.Tensor]:
    return safetensors.torch.load_file(_from_hub(_RESNET, "model.safetensors", settings.download))


def dino_folder(settings: Reward) -> Path:
    if (folder := Path(settings.dino_model)).is_absolute() or folder.is_dir():
        if not (folder / "config.json").is_file():
            raise InputError(f"reward.dino_model: there is no file {folder / 'config.json'}")
        return folder
    _from_hub(settings.dino_model, "config.json", settings.download)
    return _from_hub(settings.dino_model, "model.safetensors", settings.download).parent


def _from_torchvision(trunk: _Trunk, download: bool) -> Path:
    path = Path(torch.hub.get_dir()) / "checkpoints" / trunk.url.rpartition("/")[2]
    if not path.is_file() and download and _within_reach(trunk.url):
        with _downloading(f"{trunk.title}'s weights for LPIPS ({trunk.megabytes} MB)"):
            path.parent.mkdir(parents=True, exist_ok=True)
            checksum = path.stem.rpartition("-")[2]
            torch.hub.download_url_to_file(trunk.url, str(path), checksum, progress=False)
    if not path.is_file():
        raise FileNotFoundError(
            f"its {trunk.title} weights are neither cached nor downloadable; "
            f"fetch {trunk.url} and name the file in reward.{trunk.setting}"
        )
    return path


def _from_hub(model: str, file: str, download: bool) -> Path:
    path = huggingface_hub.try_to_load_from_cache(model, file)
    if not isinstance(path, str) and download and _within_reach(huggingface_hub.hf_hub_url(model, file)):
        with _downloading(f"{file} of {model}"):
            disable_progress_bars()
            path = huggingface_hub.hf_hub_download(model, file)
    if not isinstance(path, str):
        raise FileNotFoundError(f"{model} is neither cached nor downloadable from huggingface.co")
    return Path(path)


def _within_reach(url: str) -> bool:
    """Asks first, since both libraries would wait for minutes on a network that drops packets."""
    answered: concurrent.futures.Future[bool] = concurrent.futures.Future()

    def ask() -> None:
        try:
            urllib.request.urlopen(urllib.request.Request(url, method="HEAD"), timeout=_REACH_SECONDS).close()
        except OSError:
            answered.set_result(False)
        else:
            answered.set_result(True)

    # A thread, because no timeout covers a name lookup.
    threading.Thread(target=ask, daemon=True).start()
    return bool(concurrent.futures.wait([answered], _REACH_SECONDS).done) and answered.result()


@contextlib.contextmanager
def _downloading(what: str) -> Iterator[None]:
    """A download that fails or stalls is logged, and leaves the caller to do without."""
    log.info(f"downloading {what}", notice=True)
    socket.setdefaulttimeout(_STALL_SECONDS)
    try:
        yield
    except Exception as error:  # noqa: BLE001 (each library raises its own HTTP client's errors)
        log.info(f"could not download {what}: {error}", notice=True)
    finally:
        socket.setdefaulttimeout(None)
