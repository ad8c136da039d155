"""A policy with its optimiser. It takes gradient steps, on the mean gradient of all ranks."""

import copy
from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from towerforge import TowerforgeError
from towerforge.settings.training import Training
from towerforge_trainer.algorithms.experience import Objective
from towerforge_trainer.algorithms.muon import Muon
from towerforge_trainer.training.distributed import Ranks

# float16's loss scale halves at each skipped step, and may need 16 of them to come down to 1.
_MOST_SKIPS_IN_A_ROW = 24


class _WholeStep(nn.Module):
    """DistributedDataParallel expects one forward pass a step, and an objective may have several."""

    def __init__(self, policy: nn.Module) -> None:
        super().__init__()
        self.policy = policy

    def forward(self, objective: Callable[[nn.Module], Objective]) -> tuple[Tensor, dict[str, Tensor]]:
        loss, metrics = objective(self.policy)
        return loss, {name: value.detach() for name, value in metrics.items()}


class Learner:
    def __init__(self, policy: nn.Module, settings: Training, device: torch.device) -> None:
        self.policy, self.device = policy, device
        self.reference = copy.deepcopy(policy).requires_grad_(False).eval() if settings.rl.kl_weight else None
        """For the KL term: the policy as it was when RL began."""
        self.skipped = 0
        """Steps that were skipped for a NaN or infinite gradient."""
        self._skipped_in_a_row = 0
        self._max_norm = settings.rl.max_gradient_norm
        self._precision = _precision(settings.precision, device)
        self._scaler = torch.GradScaler(device.type, enabled=self._precision == torch.float16)
        optimiser = Muon if settings.optimiser == "muon" else torch.optim.AdamW
        self._optimiser = optimiser(policy.parameters(), betas=(0.9, 0.99), fused=True)
        self._step: nn.Module = _WholeStep(policy)
        if Ranks().size > 1:
            # A phase may leave parameters out, as GRPO does the value head.
            self._step = DistributedDataParallel(
                self._step, broadcast_buffers=False, find_unused_parameters=True
            )

    def autocast(self) -> torch.autocast:
        """For forward passes. It holds on the thread that enters it."""
        return torch.autocast(self.device.type, self._precision, enabled=self._precision != torch.float32)

    def update(self, objective: Callable[[nn.Module], Objective], rate: float) -> dict[str, float]:
        """One optimiser step. Returns the objective's metrics and "gradient_norm", with 0 for NaN."""
        self._optimiser.param_groups[0]["lr"] = rate
        self._optimiser.zero_grad()
        loss, metrics = self._step(objective)
        self._scaler.scale(loss).backward()
        self._scaler.unscale_(self._optimiser)
        metrics["gradient_norm"] = nn.utils.clip_grad_norm_(self.policy.parameters(), self._max_norm)
        if finite := bool(metrics["gradient_norm"].isfinite()):
            # Muon multiplies matrices.
            with self.autocast():
                self._optimiser.step()
        self._scaler.update()
        self.skipped += not finite
        self._skipped_in_a_row = 0 if finite else self._skipped_in_a_row + 1
        if self._skipped_in_a_row >= _MOST_SKIPS_IN_A_ROW:
            raise TowerforgeError(
                f"training diverged: the gradient was NaN or infinite {_MOST_SKIPS_IN_A_ROW} times in a row; "
                "start a new run with a lower learning_rate or another precision"
            )
        values = torch.stack(list(metrics.values())).nan_to_num(0, 0, 0).tolist()
        return dict(zip(metrics, values, strict=True))

    def begin_rl(self) -> None:
        """Fixes the reference, and drops the momentum, since RL's gradients have another scale."""
        self._optimiser.state.clear()
        if self.reference is not None:
            self.reference.load_state_dict(self.policy.state_dict())

    def tensors(self) -> dict[str, Tensor]:
        tensors = self.policy.state_dict(prefix="policy.")
        if self.reference is not None:
            tensors |= self.reference.state_dict(prefix="reference.")
        for name, parameter in self.policy.named_parameters():
            moments = self._optimiser.state.get(parameter, {})
            tensors |= {f"optimiser.{name}.{moment}": tensor for moment, tensor in moments.items()}
        for name, number in self._scaler.state_dict().items():
            tensors[f"scaler.{name}"] = torch.tensor(number)
        return {**tensors, "skipped": torch.tensor(self.skipped)}

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        restore_weights(self.policy, tensors)
        if self.reference is not None:
            self.reference.load_state_dict(_under("reference.", tensors))
        names = [name for name, _ in self.policy.named_parameters()]
        moments = {
            i: found for i, name in enumerate(names) if (found := _under(f"optimiser.{name}.", tensors))
        }
        self._optimiser.load_state_dict({**self._optimiser.state_dict(), "state": moments})
        if scaler := _under("scaler.", tensors):
            self._scaler.load_state_dict({name: tensor.item() for name, tensor in scaler.items()})
        self.skipped = int(tensors["skipped"])


def restore_weights(policy: nn.Module, tensors: Mapping[str, Tensor]) -> None:
    policy.load_state_dict(_under("policy.", tensors))


def _precision(name: str, device: torch.device) -> torch.dtype:
    if name == "auto":
        has_bfloat16 = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if has_bfloat16 else torch.float32
    return getattr(torch, name)


def _under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
