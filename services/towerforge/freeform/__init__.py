"""Free-form tasks, in which a model writes any Three.js program to match a target, and their environment."""

from towerforge.freeform.environment import Environment, Episode, Observation
from towerforge.freeform.loading import load_tasks
from towerforge.freeform.task import Task

__all__ = ["Environment", "Episode", "Observation", "Task", "load_tasks"]
