"""The settings of a training run. They hold no path or address, so a request may set any of them."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from towerforge.limits import MAX_BOARD_SIDE, MIN_BOARD_SIDE, PRESET_NAME
from towerforge.settings.removed import drop_removed
from towerforge.settings.section import AnyCase, Listed, Section, Share, name_or_import_path

_Side = Annotated[int, Field(ge=MIN_BOARD_SIDE, le=MAX_BOARD_SIDE)]
_Count = Annotated[int, Field(ge=2, le=256)]
_NAME = r"[a-z][a-z0-9_]{0,63}"
_SHAPES = {"tiny": (32, 1), "small": (64, 2), "medium": (128, 4), "large": (512, 12)}


class ModelSettings(Section):
    policy: Annotated[str, *name_or_import_path(_NAME, title="a name")] = "standard"
    """The task `level` has `standard` (the editor), `reader` and `random`. Yours is named by import path."""
    size: Annotated[Literal["tiny", "small", "medium", "large"], AnyCase] = "small"
    """Width and layers: `tiny` 32 and 1, `small` 64 and 2, `medium` 128 and 4, `large` 512 and 12."""
    width: int | None = Field(None, ge=32, le=1024, multiple_of=32)
    """The size of a token. Unset: that of `size`."""
    layers: int | None = Field(None, ge=1, le=24)
    """How many layers. Unset: those of `size`."""
    patch_cells: float = Field(1.5, gt=0, le=12)
    """How many cells wide the square of the pictures is that the policy sees around each cell."""
    patch_samples: int = Field(10, ge=2, le=48)
    """How many samples that square has a side."""
    history: bool = False
    """Whether the policy sees the episode's earlier edits, rewards and failures."""
    skins: bool = False
    """Whether towers in the generated levels wear skins, and the policy may choose those."""
    gradient_checkpointing: bool = False
    """Computes each transformer layer again in the backward pass, which trades time for memory."""

    @property
    def shape(self) -> tuple[int, int]:
        """Width and layers."""
        return self.width or _SHAPES[self.size][0], self.layers or _SHAPES[self.size][1]


class WarmStart(Section):
    levels: int = Field(16, ge=1, le=4096)
    """How many levels come with their program. Nothing else in a run is labelled."""
    steps: int = Field(240, ge=0)
    """Optimiser steps."""
    batch_size: int = Field(16, ge=1, le=1024)
    """Examples in each step."""
    learning_rate: float = Field(3e-3, gt=0, le=1)
    """The peak learning rate."""


class RlSettings(Section):
    rule: Annotated[str, *name_or_import_path("grpo|ppo", title="grpo, ppo")] = "grpo"
    """The learning rule: `grpo`, `ppo`, or the import path of your own."""
    steps: int = Field(160, ge=0)
    """Batches of episodes. RL ends with these, or at the first of the next three limits that it meets."""
    max_seconds: float | None = Field(100, gt=0)
    """RL's time, without evaluations. Schedules shorten to fit. Unset, or if you give only `steps`: none."""
    max_episodes: int | None = Field(None, ge=1)
    """The same for episodes. The last batch is played in full."""
    max_renders: int | None = Field(None, ge=1)
    """The same for the programs that are rendered."""
    batch_size: int = Field(8, ge=1, le=1024)
    """Episodes in a batch, for each rank."""
    group_size: int = Field(4, ge=1, le=64)
    """Actions sampled from each state. GRPO needs two or more."""
    epochs: int = Field(2, ge=1, le=16)
    """Passes over each batch."""
    minibatches: int = Field(1, ge=1, le=1024)
    """Optimiser steps in each pass. Each learns from a share of the batch's episodes."""
    staleness: int = Field(1, ge=0, le=16)
    """By how many batches the weights that play may lag behind. At 0, playing and learning take turns."""
    learning_rate: float = Field(3e-3, gt=0, le=1)
    """The peak learning rate."""
    max_gradient_norm: float = Field(1, gt=0)
    """A longer gradient is scaled down to this, in the warm start too."""
    entropy_bonus: float = Field(0.02, ge=0)
    """The weight of the policy's entropy, which keeps it trying alternatives."""
    final_entropy_bonus: float | None = Field(None, ge=0)
    """What `entropy_bonus` moves to, evenly, by the end. Unset: it stays."""
    reward_scale: float = Field(1, gt=0)
    """A factor on rewards. Advantages are standardised, so it mostly scales the value head's targets."""
    final_reward_scale: float | None = Field(None, gt=0)
    """What `reward_scale` moves to, evenly, by the end. Unset: it stays."""
    clip: float = Field(0.2, gt=0, lt=1)
    """How far a probability ratio may move from 1 and still count."""
    kl_weight: float = Field(0, ge=0)
    """The weight of a penalty on the KL divergence from the policy as it was when RL began."""
    discount: Share = 0.5
    """PPO: what the next step's reward is worth beside this one's."""
    gae_lambda: Share = 0.9
    """PPO: how far advantages rest on the rewards that followed, and not on the value head."""
    value_weight: float = Field(0.5, ge=0)
    """PPO: the weight of the value head's loss."""
    random_starts: Share = 0.125
    """The share of episodes that begin with an unrelated program in place of the empty board."""
    shuffle_targets: bool = False
    """A control experiment: the policy is shown another episode's target."""


class Memory(Section):
    episodes: int = Field(2048, ge=0, le=1_000_000)
    """For how many targets replay keeps an episode, times the number of ranks. At 0, there is no replay."""
    batch_size: int = Field(16, ge=1, le=1024)
    """Best programs imitated in each optimiser step."""


class Curriculum(Section):
    stages: int = Field(3, ge=1, le=16)
    """Steps from small, sparse boards in small pictures to the full task. At 1, there is only that."""
    promote_at: Share = 0.5
    """The share of episodes that must be solved for the next stage to begin."""
    window: int = Field(64, ge=1, le=100_000)
    """Over how many episodes that share is measured."""


class Stuck(Section):
    window: int = Field(20, ge=1, le=10_000)
    """Over how many batches reward and diversity are averaged."""
    least_gain: float = Field(0.01, ge=0)
    """A window is a plateau if it removes less than this share of what the one before lacked of reward 1."""


class Evaluation(Section):
    levels: int = Field(256, ge=1, le=4096)
    """Held-out levels, the same in every run with this task, kit, board, `objects` and `model.skins`."""
    points: int = Field(4, ge=1, le=1000)
    """How many times they are measured during RL."""
    validation_levels: int = Field(32, ge=0, le=4096)
    """Further unseen levels, which are measured at each of RL's checkpoints."""


class Training(Section):
    task: Annotated[str, AnyCase, Field(pattern=f"^{_NAME}$", title="a task's name")] = "level"
    """From a picture, `model` writes Three.js, `level` a level and `map` routes. `design` makes levels."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Seeds the weights, the training levels and the sampling."""
    board: Annotated[tuple[_Side, _Side], Listed] = (12, 12)
    """Columns and rows of the generated levels."""
    objects: Annotated[tuple[_Count, _Count], Listed] | None = None
    """The least and most objects on a level. Unset: 8 to 22 on 12×12, and in proportion on others."""
    picture_size: int = Field(96, ge=32, le=256)
    """The side, in pixels, of what the agent sees."""
    episode_steps: int = Field(3, ge=1, le=16)
    """The most edit steps in an episode. A perfect reward ends it sooner."""
    preset: str | None = Field(None, pattern=PRESET_NAME, title="a preset's name")
    """The reward's weights, such as from `towerforge calibrate`. Unset: the service's own."""
    optimiser: Annotated[Literal["adamw", "muon"], AnyCase] = "adamw"
    """`muon` costs a little more for each step, and the reader learns faster with it."""
    precision: Annotated[Literal["auto", "float32", "bfloat16", "float16"], AnyCase] = "auto"
    """Of the policy's layers. `auto` is float32 on a CPU, and on CUDA bfloat16 where the GPU has it."""
    deterministic: bool = False
    """Gives the same weights on every run, at a cost in speed. Staleness, time and proposals play no part."""
    checkpoint_seconds: float = Field(15, gt=0)
    """Time between checkpoints, and so the most work that a kill can cost."""
    checkpoints_kept: int = Field(2, ge=2, le=100_000)
    """How many of the latest checkpoints stay."""
    model: ModelSettings = ModelSettings()
    warm_start: WarmStart = WarmStart()
    rl: RlSettings = RlSettings()
    memory: Memory = Memory()
    curriculum: Curriculum = Curriculum()
    stuck: Stuck = Stuck()
    evaluation: Evaluation = Evaluation()

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, stored: object) -> object:
        """The first release had more keys, and a task for each policy of `level`."""
        stored = drop_removed(stored, "training.")
        if not isinstance(stored, dict) or (task := str(stored.get("task")).lower()) not in ("copy", "read"):
            return stored
        model = dict(stored.get("model") or {})
        if (policy := str(model.get("policy", "standard")).lower()) in ("standard", "reader"):
            model["policy"] = "reader" if task == "read" else "standard"
        elif (task, policy) == ("read", "random"):
            raise ValueError("the task `read` is now the policy `reader`, so the policy cannot be `random`")
        return stored | {"task": "level", "model": model}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        room = self.board[0] * self.board[1] // 4
        if self.objects and not self.objects[0] <= self.objects[1] <= room:
            raise ValueError(f"objects must be [least, most], with most at most {room} on this board")
        if self.rl.rule == "grpo" and self.rl.group_size < 2:
            raise ValueError("GRPO compares the samples of a group, so rl.group_size must be at least 2")
        return self
