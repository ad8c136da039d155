"""What a policy or a learning rule of your own is written against. The rest of this package is private."""

from towerforge.settings.training import ModelSettings, RlSettings
from towerforge_trainer.copying.observation import Observation
from towerforge_trainer.copying.policy import Policy
from towerforge_trainer.designing.designer import Designer, Questions
from towerforge_trainer.learning.experience import Assessment, Experience, Objective, Rule

__all__ = [
    "Assessment",
    "Designer",
    "Experience",
    "ModelSettings",
    "Objective",
    "Observation",
    "Policy",
    "Questions",
    "RlSettings",
    "Rule",
]
