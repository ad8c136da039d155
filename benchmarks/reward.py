"""SSIM and LPIPS through the service, against batched torchmetrics in this process."""

import asyncio
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch
import torchvision
from torchmetrics.functional.image import structural_similarity_index_measure
from torchmetrics.functional.image.lpips import _NoTrainLpips

from benchmarks import backbones, timing
from towerforge import AsyncClient, Client
from towerforge.levels import generate_level
from towerforge.media.pictures import Pixels
from towerforge.processes.stack import LocalStack
from towerforge.processes.system import usable_cores
from towerforge.settings import load_settings
from towerforge_reward.terms.runtime import Runtime

SIDE = 128
PAIRS = 1024
CALLERS = 64
TERMS = ("ssim", "lpips")
CANDIDATES = 8
BASELINE_PAIRS = 128
# torchvision's loaders give channels-first tensors. On a CPU, torchmetrics is faster with channels last.
LAYOUTS = {"channels first": torch.contiguous_format, "channels last": torch.channels_last}
BASELINE_BATCHES = (16, 64)

Group = tuple[list[Pixels], Pixels]


class Torchmetrics:
    """The network is built once, which torchmetrics' own function does not do, and uses every core."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        with warnings.catch_warnings(action="ignore"):
            self._lpips = _NoTrainLpips(net="alex", pnet_rand=True).eval()
        backbones.load_into(self._lpips.net)
        self._lpips.to(device)

    @torch.inference_mode()
    def score(self, groups: list[Group], batch: int, layout: str) -> list[list[float]]:
        """SSIM and LPIPS for each pair."""
        pairs = [(candidate, target) for candidates, target in groups for candidate in candidates]
        values: list[list[float]] = []
        for start in range(0, len(pairs), batch):
            x, y = (
                self._tensor(side).contiguous(memory_format=LAYOUTS[layout])
                for side in zip(*pairs[start : start + batch], strict=True)
            )
            ssim = structural_similarity_index_measure(x, y, data_range=1.0, reduction="none")
            assert isinstance(ssim, torch.Tensor)
            values += torch.stack([ssim, self._lpips(x, y, normalize=True).flatten()], dim=1).tolist()
        return values

    def _tensor(self, pictures: tuple[Pixels, ...]) -> torch.Tensor:
        return torch.from_numpy(np.stack(pictures)).to(self._device).permute(0, 3, 1, 2).float() / 255


class Backbone:
    """The limit: the service's AlexNet with nothing around it, on as many threads."""

    def __init__(self, device: torch.device) -> None:
        network = torchvision.models.alexnet().features[:12]
        self._layers, self._device = Runtime(device).frozen(network), device
        self._workers, size = (usable_cores(), 16) if device.type == "cpu" else (1, 256)
        self._batch = torch.rand(size, SIDE, SIDE, 3, device=device).permute(0, 3, 1, 2)

    def pairs(self, _number: int) -> int:
        """Both pictures of each pair are new."""

        @torch.inference_mode()
        def one_batch(_: int) -> float:
            return self._layers(self._batch).sum().item()

        with ThreadPoolExecutor(self._workers, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            batches = len(list(pool.map(one_batch, range(2 * PAIRS // len(self._batch)))))
        torch.set_num_threads(usable_cores())
        return batches * len(self._batch) // 2


async def _from_many_callers(address: str, groups: list[Group]) -> int:
    """Each caller has a connection of its own, and waits for one pair's score before it sends the next."""
    pairs = iter([(candidate, target) for candidates, target in groups for candidate in candidates])

    async def caller() -> int:
        async with AsyncClient(address) as own:
            return sum(
                [len(await own.score([candidate], target, terms=TERMS)) for candidate, target in pairs]
            )

    return sum(await asyncio.gather(*(caller() for _ in range(CALLERS))))


def main() -> None:
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    baseline = Torchmetrics(device)
    settings = load_settings(assignments=[f"reward.lpips_trunk={backbones.backbone_file()}"])
    with (
        LocalStack(settings, ["redis", "renderer", "reward"]) as stack,
        Client(address := stack.address_of("reward")) as client,
    ):

        def groups(name: str, candidates: int) -> list[list[Group]]:
            """For each round. No picture comes twice, so a target serves its own candidates only."""
            targets = PAIRS // candidates
            rounds = []
            for number in range(timing.ROUNDS + 1):
                levels = [generate_level(f"{name}/{number}/{n}") for n in range(targets + PAIRS)]
                pictures = [render.pixels for render in client.render(levels, size=SIDE, cache=False)]
                rounds.append([(pictures[targets + n :: targets], pictures[n]) for n in range(targets)])
            return rounds

        shared, single, separate = (
            groups("shared", CANDIDATES),
            groups("single", 1),
            groups("apart", CANDIDATES),
        )
        ours = client.score(*shared[0][0])[0].terms["lpips"]
        theirs = baseline.score(shared[0][:1], 8, "channels last")[0][1]
        if abs(ours - theirs) > 1e-3:
            raise SystemExit(f"the two do not compute the same LPIPS: {ours} and {theirs}")

        def library(batch: int, layout: str, number: int) -> int:
            return len(baseline.score(shared[number][: BASELINE_PAIRS // CANDIDATES], batch, layout))

        def service(rounds: list[list[Group]], number: int) -> int:
            return sum(map(len, client.score_groups(rounds[number], terms=TERMS)))

        libraries = {
            f"torchmetrics, batches of {batch}, {layout}": partial(library, batch, layout)
            for layout in LAYOUTS
            for batch in BASELINE_BATCHES
        }
        batched = f"service, {CANDIDATES} candidates for each target"
        services: dict[str, Callable[[int], int]] = {
            batched: partial(service, shared),
            "service, every target new": partial(service, single),
            f"service, {CALLERS} callers with one pair each": lambda number: asyncio.run(
                _from_many_callers(address, separate[number])
            ),
        }
        measured = timing.rates(
            {**libraries, **services, "AlexNet alone, every target new": Backbone(device).pairs}
        )
        fastest = [
            max((name for name in libraries if layout in name), key=measured.__getitem__)
            for layout in LAYOUTS
        ]
        timing.show(f"SSIM + LPIPS at {SIDE} px on {device}, over gRPC", "pairs", measured, *fastest, batched)


if __name__ == "__main__":
    main()
