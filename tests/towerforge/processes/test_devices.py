"""Decisions about GPUs. Without one, the tests give torch's answers for a machine that has some."""

import pynvml
import pytest
import torch
from torch.profiler import ProfilerActivity, profile

from tests.support.services import settings_with
from tests.support.training import CPU, run_in, train
from towerforge import InputError
from towerforge.levels.kit import KIT
from towerforge.processes.devices import choose_device
from towerforge.settings.training import ModelSettings
from towerforge_reward.terms.registry import TermRegistry
from towerforge_trainer.skins.field import Field, Rays
from towerforge_trainer.skins.hull import Grid
from towerforge_trainer.tasks.level.reader.inputs import HEIGHTS, PER_CELL
from towerforge_trainer.tasks.level.reader.policy import Reader
from towerforge_trainer.training import hardware

PASCAL, VOLTA, TURING, ADA, HOPPER, FUTURE = (6, 1), (7, 0), (7, 5), (8, 9), (9, 0), (13, 0)
CUDA_13 = ["sm_75", "sm_80", "sm_86", "sm_90a", "sm_100", "sm_120", "compute_120"]
# As listed for `torch.use_deterministic_algorithms`. `interpolate` replaces the linear modes itself.
NOT_DETERMINISTIC_ON_CUDA = (
    *("avg_pool3d_backward", "_adaptive_avg_pool2d_backward", "_adaptive_avg_pool3d_backward"),
    *("adaptive_max_pool2d_backward", "fractional_max_pool", "max_unpool", "upsample_bicubic2d_backward"),
    *("_upsample_bilinear2d_aa_backward", "_upsample_bicubic2d_aa_backward", "reflection_pad", "nll_loss2d"),
    *("_ctc_loss", "_embedding_bag", "put", "histc", "bincount", "median.dim", "nanmedian.dim", "kthvalue"),
    *("grid_sampler_2d_backward", "grid_sampler_3d_backward", "scatter_reduce"),
)


@pytest.fixture
def machine(monkeypatch):
    def having(*capabilities, driver_works=True):
        answers = {
            "is_available": lambda: driver_works and bool(capabilities),
            "device_count": lambda: len(capabilities),
            "get_device_capability": capabilities.__getitem__,
            "get_device_name": lambda index: f"card {index}",
            "get_arch_list": lambda: CUDA_13,
            "set_device": lambda device: None,
        }
        for name, answer in answers.items():
            monkeypatch.setattr(torch.cuda, name, answer)

    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)
    yield having
    choose_device("trainer.device", "cpu")


@pytest.mark.parametrize(
    ("gpus", "chosen"),
    [
        ([], "cpu"),
        ([PASCAL], "cpu"),
        ([VOLTA], "cpu"),
        *(([gpu], "cuda:0") for gpu in (TURING, ADA, HOPPER, FUTURE)),
        ([PASCAL, ADA], "cuda:1"),
    ],
)
def test_auto_takes_only_a_gpu_that_torch_has_code_for(machine, gpus, chosen):
    machine(*gpus)
    assert str(choose_device("reward.device", "auto")) == chosen


def test_a_gpu_that_is_asked_for_and_cannot_work_says_why(machine):
    machine(VOLTA)
    with pytest.raises(InputError, match=r"reward.device is cuda, but .* no code for the card 0 \(sm_70\)"):
        choose_device("reward.device", "cuda")
    with pytest.raises(InputError, match="has 1 CUDA devices"):
        choose_device("reward.device", "cuda:1")
    machine(ADA, driver_works=False)
    with pytest.raises(InputError, match="update NVIDIA's driver"):
        choose_device("reward.device", "cuda")
    assert choose_device("reward.device", "auto") == CPU


def test_each_rank_has_a_gpu_of_its_own(machine):
    def device(name, rank):
        return str(hardware.prepare_rank(settings_with(f"trainer.device={name}").trainer, rank, 3))

    machine(ADA, PASCAL, HOPPER)
    assert [device("auto", 0), device("cuda", 1), device("cpu", 2)] == ["cuda:0", "cuda:2", "cpu"]
    with pytest.raises(InputError, match=r"has 2 for 3 ranks.*--nproc-per-node 2"):
        device("auto", 2)
    with pytest.raises(InputError, match="to cuda, not cuda:0"):
        device("cuda:0", 1)
    machine(PASCAL)
    assert device("auto", 2) == "cpu"


def test_a_gpu_that_does_not_measure_its_use_ends_no_run(monkeypatch):
    def unsupported(device):
        raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)

    monkeypatch.setattr(torch.cuda, "utilization", lambda device: 40)
    assert hardware.gpu_metrics(torch.device("cuda")) == {"gpu_utilisation": 0.4}
    monkeypatch.setattr(torch.cuda, "utilization", unsupported)
    assert hardware.gpu_metrics(torch.device("cuda")) == {}


def test_on_cuda_no_plain_operation_goes_to_triton(machine):
    machine(ADA)
    torch.backends.python_native.triton.enabled = True
    choose_device("trainer.device", "cuda")
    assert not torch.backends.python_native.triton.enabled


def test_compiling_without_a_compiler_is_refused_at_the_start(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=r"reward.compile needs the compiler .*\+\+; install"):
        TermRegistry(settings_with("reward.compile=true", "reward.device=cpu").reward)


class Operations:
    """Records the operations of this thread, gradients' too."""

    def __enter__(self):
        self._profile = profile(activities=[ProfilerActivity.CPU], record_shapes=True).__enter__()
        return self

    def __exit__(self, *error):
        self._profile.__exit__(*error)
        self.names = set()
        for event in self._profile.events():
            name, shapes = event.name.removeprefix("aten::"), event.input_shapes
            if name == "bmm" and shapes[0][2] == 1:
                name = "outer product"
            self.names.add(f"{name}.dim" if name.endswith("median") and len(shapes) > 1 else name)

    def not_deterministic(self):
        return {name for name in self.names if name.startswith(NOT_DETERMINISTIC_ON_CUDA)}


def test_the_recorder_notices_what_the_tests_below_rule_out():
    x = torch.rand(1, 4, 1, requires_grad=True)
    with Operations() as seen:
        torch.nn.functional.pad(x.bmm(x.mT), (1, 1), mode="reflect").median(dim=1).values.sum().backward()
    assert "outer product" in seen.names
    assert seen.not_deterministic() >= {"median.dim", "reflection_pad1d_backward"}


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_the_skin_field_needs_no_compiler(device, monkeypatch, tmp_path):
    monkeypatch.setenv("CC", str(tmp_path / "absent"))
    field = Field(Grid(None, 1, (4, 4, 4)), torch.ones(4, 4, 4, dtype=torch.bool, device=device))
    rays = Rays(*(torch.tensor(v, device=device) for v in ([[1.5, 1.5, 0]], [[0.0, 0, 1]], [2.9])))
    with Operations() as seen:
        field(rays, torch.zeros(1, device=device)).sum().backward()
    assert field.values.grad.any() and "outer product" not in seen.names


@pytest.mark.slow
@pytest.mark.parametrize(
    "recipe",
    [
        ["training.rl.rule=ppo", "training.model.history=true", "training.board=7x7"],
        ["training.task=design"],
    ],
    ids=["copy", "design"],
)
def test_a_deterministic_run_uses_only_what_cuda_can_repeat(client, store, tmp_path, recipe):
    run = run_in(tmp_path / "run", "training.deterministic=true", "training.warm_start.steps=2", *recipe)
    with Operations() as seen:
        train(run, client, store)
    assert any("backward" in name for name in seen.names)
    assert seen.not_deterministic() == set()


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_the_reader_uses_only_what_cuda_can_repeat(device):
    """A trainer builds levels while it trains, and deterministic mode holds for all of its process."""
    reader = Reader(ModelSettings(), KIT).to(device)
    with Operations() as seen, torch.no_grad():
        reader(torch.rand(1, 3 * len(HEIGHTS), 6 * PER_CELL, 6 * PER_CELL), torch.zeros(1, 6, 6, 2))
    assert "convolution" in seen.names and seen.not_deterministic() == set()
