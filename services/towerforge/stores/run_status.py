"""The files `curves.json` and `episodes.json`, which show a run's progress to the studio and to raters."""

from typing import ClassVar, Self

from pydantic import BaseModel, Field, ValidationError

from towerforge.errors import InputError

FORMAT = 1
MOST_ATTEMPTS = 4
"""Of one sampled episode."""


class StatusFile(BaseModel):
    file: ClassVar[str]
    format: int = FORMAT

    @classmethod
    def read(cls, data: bytes) -> Self:
        try:
            if (found := StatusFile.model_validate_json(data).format) > FORMAT:
                raise InputError(f"{cls.file} has format {found}, and this release reads format {FORMAT}")
            return cls.model_validate_json(data)
        except ValidationError:
            raise InputError(f"the run's {cls.file} is damaged") from None


class Measurement(BaseModel):
    title: str
    step: int
    """From the start of the run, through all its phases."""
    held_out: dict[str, float]
    grid: str
    """The path of its picture in the run's folder."""


class RewardCurve(BaseModel):
    """The mean reward while the run had one preset and set of weights."""

    step: int
    """When that began, counted from the start of the run."""
    preset: str | None
    weights: dict[str, float] | None
    """None if they were not recorded."""
    points: list[tuple[int, float]]


class Curves(StatusFile):
    file = "curves.json"
    task: str
    headline: str
    """The held-out measure that says how good the policy is."""
    preset: str | None = None
    takes_preset: bool = True
    """Whether the run's settings choose its reward."""
    has_samples: bool = Field(default_factory=lambda stored: stored.get("task") != "read")
    """Whether it keeps episodes to look at. The first release did not say, and its task `read` kept none."""
    figures: dict[str, list[tuple[int, float]]] = {}
    """Steps and means. Those of the warm start have `warm_start/` before their name."""
    rewards: list[RewardCurve] = []
    """Empty in the first release."""
    measurements: list[Measurement] = []
    held_out_set: str = ""
    """Measurements are comparable where this is equal. Empty in the first release."""
    episodes: int = 0
    failures: dict[str, int] = {}
    """Episodes, by cause."""


class EpisodeSample(BaseModel):
    """An episode, as programs. The agent itself saw only a picture of the target."""

    number: int
    target: str = ""
    """Empty for a design."""
    attempts: list[tuple[str, float]]
    """Distinct programs with their rewards. The first is what the episode ended with."""
    failure: str = ""

    @property
    def reward(self) -> float:
        return self.attempts[0][1]


class EpisodeSamples(StatusFile):
    """A run's best, worst and latest failed episodes, and an even sample of all."""

    file = "episodes.json"
    exhibits: list[EpisodeSample] = []

    def best(self, count: int) -> list[EpisodeSample]:
        return sorted(self.exhibits, key=lambda each: (-each.reward, -each.number))[:count]

    def worst(self, count: int) -> list[EpisodeSample]:
        return sorted(self.exhibits, key=lambda each: (each.reward, -each.number))[:count]

    def failed(self, count: int) -> list[EpisodeSample]:
        return sorted((each for each in self.exhibits if each.failure), key=lambda each: -each.number)[:count]


def title_of(headline_text: str) -> str:
    """From the words that follow a task's headline percentage."""
    return f"Share {headline_text}" if headline_text.startswith("of ") else headline_text.capitalize()
