"""What a model predicts, and the numbers that stand for it in training."""

from melonnet.encoding.targets.arrays import as_quantities, as_target_array, take_targets
from melonnet.encoding.targets.classes import MAX_CLASSES, Classes
from melonnet.encoding.targets.quantities import (
    LogScale,
    Quantities,
    is_skewed,
    refuse_negative_counts,
)

__all__ = [
    "MAX_CLASSES",
    "Classes",
    "LogScale",
    "Quantities",
    "Target",
    "as_quantities",
    "as_target_array",
    "is_skewed",
    "refuse_negative_counts",
    "take_targets",
]

Target = Quantities | Classes
