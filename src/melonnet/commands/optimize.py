"""The command `optimize`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from melonnet.commands.base import shared
from melonnet.commands.base.inputs import Pairs, format_range, open_model, split_pairs, split_ranges
from melonnet.commands.base.monitor import Monitor
from melonnet.commands.base.request import Request
from melonnet.commands.base.result import Result
from melonnet.messages import mark, tr
from melonnet.options import declare
from melonnet.pages.blocks import Block, Grid

if TYPE_CHECKING:
    from melonnet.studies.optimizing.run import Optimum


@dataclass(frozen=True, kw_only=True, eq=False)
class Optimize(Request):
    """Find the inputs that maximise, minimise or hit a target, or a class's probability.

    `model` is a fitted estimator, or the path of a saved one. `hit`, `fix` and `range` are dicts;
    None leaves an end of a range as it was in training. The result is the dict that `--json`
    prints, with `inputs`, `predicted`, `interval` and `notes`.
    """

    command = "optimize"
    help = mark(
        "Find the inputs that maximise, minimise or hit a target, or a class's probability.\n\n"
        "Inputs stay within their training range, categories and whole numbers stay such, and a "
        "mixture keeps its total. --hit, --fix and --range may be repeated."
    )

    model: Any = shared.model()
    maximize: str | None = declare(mark("A target, or a class."), metavar="T")
    minimize: str | None = declare(mark("A target, or a class."), metavar="T")
    hit: Pairs = declare(
        mark("A target's value, or a class's probability."), metavar="T=V", default=()
    )
    fix: Pairs = declare(mark("Hold an input at a value."), metavar="COL=V", default=())
    range: Pairs = declare(
        mark("Keep an input within these."), metavar="COL=A..B", default=(), format=format_range
    )
    json: bool = shared.json()

    def run(self, monitor: Monitor) -> "OptimizeResult":
        from melonnet.studies.optimizing.run import optimize

        model = open_model(self.model)
        optimum = optimize(
            model,
            maximize=self.maximize,
            minimize=self.minimize,
            hit=split_pairs("hit", "T=V", self.hit),
            fix=split_pairs("fix", "COL=V", self.fix, model.encoder.names),
            range=split_ranges(self.range, model.encoder.names),
            progress=monitor.report_progress,
        )
        return OptimizeResult(optimum)


class OptimizeResult(Result):
    def __init__(self, optimum: "Optimum") -> None:
        self._optimum, self.remarks = optimum, optimum["notes"]

    def blocks(self) -> Iterator[Block]:
        from melonnet.pages.tables import spell_cell

        def rows(values: dict[str, Any], spans: dict[str, Any]) -> list[list[str]]:
            return [[k, spell_cell(value), span(spans.get(k))] for k, value in values.items()]

        def span(ends: Sequence[object] | None) -> str:
            low, high = map(spell_cell, ends or ("", ""))
            return tr("{low} to {high}", low=low, high=high) if ends else ""

        found = self._optimum
        yield tr("{words}:", words=found["goal"])
        head = [tr("input"), tr("value"), tr("searched")]
        yield Grid(head, rows(found["inputs"], found["searched"]), (0,))
        head = [tr("target"), tr("predicted"), tr("90% interval") if found["interval"] else ""]
        yield Grid(head, rows(found["predicted"], found["interval"]), (0,))
        if chances := sorted(found["probabilities"].items(), key=lambda pair: -pair[1]):
            head = [tr("class"), tr("probability")]
            yield Grid(head, [[name, f"{chance:.4f}"] for name, chance in chances], (0,))

    def as_json(self) -> dict[str, Any]:
        return dict(self._optimum)

    for_python = for_app = as_json
