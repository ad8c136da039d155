"""The multi-turn environment as a verifiers taskset. verifiers imports only top-level modules."""

import asyncio
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import verifiers.v1 as vf

from towerforge import ScoreOptions, freeform
from towerforge.freeform import frozen
from towerforge.freeform.task import Tasks

__all__ = ["TowerforgeEnv", "TowerforgeTaskset"]


class TowerforgeConfig(vf.TasksetConfig):
    tasks: str = frozen.NAME
    """A folder of programs, GLBs or pictures, or a frozen set's name."""


class TowerforgeTask(vf.Task[vf.TaskData, vf.State, vf.TaskConfig]):
    """Its data is only a name, since the model's harness is given that data."""


class TowerforgeTaskset(vf.Taskset[TowerforgeTask, TowerforgeConfig]):
    @cached_property
    def tasks(self) -> Tasks:
        return freeform.load_tasks(self.config.tasks)

    def load(self) -> Iterator[TowerforgeTask]:
        for name in self.tasks:
            data = vf.TaskData(name=name, system_prompt=freeform.Environment.instructions)
            yield TowerforgeTask(data, self.config.task)


class TowerforgeEnvConfig(vf.EnvConfig):
    # The model only chats, and its code runs in Towerforge's renderer, so it needs no sandbox of its own.
    agent: vf.AgentConfig = vf.AgentConfig(harness={"id": "null"}, runtime={"type": "subprocess"})
    address: str | None = None
    """The reward service's. Default: TOWERFORGE_REWARD__ADDRESS."""
    turns: int = 3
    pictures: bool = True
    """Off: the model gets descriptions, and feedback in words alone."""
    options: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies it)
    """Any options of `Client.score`, such as the preset."""


class TowerforgeEnv(vf.Env[TowerforgeEnvConfig]):
    async def start(self) -> None:
        config = self.config
        options: ScoreOptions = config.options
        self._environment = freeform.Environment(
            config.address, turns=config.turns, pictures=config.pictures, **options
        )

    async def stop(self) -> None:
        if environment := getattr(self, "_environment", None):
            environment.close()

    async def run(self, task: TowerforgeTask, agents: vf.Agents) -> None:
        """An outage raises, which verifiers records as a failed episode with no reward."""
        episode, seen = await asyncio.to_thread(self._environment.reset, self.taskset.tasks[task.data.name])
        async with agents.agent.interaction(task) as interaction:
            while not episode.done:
                segment = await interaction.turn([vf.UserMessage(**seen.message())])
                if segment.terminated:
                    break
                seen = await asyncio.to_thread(episode.step, segment.last_reply or "")
        if interaction.trace.ok:
            interaction.trace.record_reward("towerforge", episode.reward)
            interaction.trace.record_metric("runs", float(any(not score.error for score in episode.scores)))
