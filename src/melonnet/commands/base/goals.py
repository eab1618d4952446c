"""What `optimize` and `suggest` share: goals, and limits on the inputs."""

from dataclasses import dataclass

from melonnet.commands.base import shared
from melonnet.commands.base.inputs import Pairs
from melonnet.commands.base.request import Request
from melonnet.messages import mark
from melonnet.options import declare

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
