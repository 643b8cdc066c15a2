"""Agreement between two experts, from their confusion matrix in pixels."""

import numpy as np

from sonarfuse._base.arrays import Integers


def share_agreed(confusion: Integers) -> float | None:
    """None if no pixel was painted by both."""
    return float(np.trace(confusion) / confusion.sum()) if confusion.any() else None


def cohen_kappa(confusion: Integers) -> float | None:
    """None where it is undefined: no shared pixel, or both used one and the same class."""
    if (observed := share_agreed(confusion)) is None:
        return None
    shares = confusion / confusion.sum()
    by_chance = float(shares.sum(axis=0) @ shares.sum(axis=1))
    return (observed - by_chance) / (1 - by_chance) if by_chance < 1 else None
