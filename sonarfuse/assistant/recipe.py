"""The settings of training. docs/assistant.md says how they were chosen."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    prototypes: int = 24  # for each class, at most
    width: float = 0.6  # of a unit, in median distances from a tile to its prototype
    reach: float = 1.25  # of familiarity, in distances that one training tile in 100 exceeds
    shrinkage: float = 0.3  # 0 whitens the features within classes, 1 only scales each of them
    emphasis: float = 4.0  # how much the directions that part the classes are stretched
    balance: float = 0.5  # 0 weighs every tile alike, 1 every class
    decay: float = 1e-5
    rate: float = 0.1
    steps: int = 400


RECIPE = Recipe()
