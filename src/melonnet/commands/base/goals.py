"""What `optimize` and `suggest` share: goals, and limits on the inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from melonnet.commands.base import shared
from melonnet.commands.base.inputs import Pairs, split_pairs, split_ranges
from melonnet.commands.base.request import Request
from melonnet.messages import mark
from melonnet.options import declare

if TYPE_CHECKING:
    from melonnet.studies.optimizing.goals import Criteria
    from melonnet.studies.optimizing.variables import Limits

_GOAL = mark("A target, a class, or an expression.")


@dataclass(frozen=True, kw_only=True, eq=False)
class GoalRequest(Request):
    maximize: tuple[str, ...] = declare(_GOAL, mark("as high as possible"), "T", default=())
    minimize: tuple[str, ...] = declare(_GOAL, mark("as low as possible"), "T", default=())
    hit: Pairs = declare(
        mark("A target's value, or a class's probability."),
        mark("a given value"),
        "T=V",
        default=(),
    )
    require: tuple[str, ...] = declare(
        mark('A limit on inputs or targets, such as "water/cement >= 0.3".'),
        mark("Requirements"),
        "EXPR",
        default=(),
    )
    fix: Pairs = declare(mark("Hold an input at a value."), mark("Hold"), "COL=V", default=())
    whole: tuple[str, ...] = shared.columns(
        mark("Keep an input to whole numbers."), mark("whole numbers")
    )
    continuous: tuple[str, ...] = shared.columns(
        mark("Let an input that held whole numbers take any value."), mark("any number")
    )

    def read_goals(self, inputs: Sequence[str], ranges: Pairs) -> "tuple[Criteria, Limits]":
        """Gather the options as a search takes them. Each subclass declares its own `ranges`."""
        from melonnet.studies.optimizing.goals import Criteria
        from melonnet.studies.optimizing.variables import Limits

        hit, fix = (
            split_pairs("hit", "T=V", self.hit),
            split_pairs("fix", "COL=V", self.fix, inputs),
        )
        limits = Limits(split_ranges(ranges, inputs), {}, fix, self.whole, self.continuous)
        return Criteria(self.maximize, self.minimize, hit, self.require), limits
