"""The result of `optimize` as tables, for the terminal, the report and the app."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from melonnet.messages import mark, ntr, option, tr
from melonnet.pages.blocks import Block, Grid
from melonnet.pages.tables import spell_cell

Optimum = Mapping[str, Any]  # as `optimize --json` prints it
_OVERVIEW_ROWS = 11


def optimum_blocks(optimum: Optimum) -> Iterator[Block]:
    count = len(optimum.get("front", ()))
    if count > 1:
        yield count_trade_offs(optimum)
        grid = front_grid(optimum, overview(optimum), digits=4)
        told = mark("{shown} of them are shown. {out} writes them all.")
        more = tr(told, shown=len(grid.rows), out=option("out")) if len(grid.rows) < count else ""
        yield grid._replace(footnote=more)
    yield tr("{words}:", words=tr("The balanced choice") if count > 1 else optimum["goal"])
    yield inputs_grid(optimum)
    yield from prediction_grids(optimum, optimum)


def count_trade_offs(optimum: Optimum) -> str:
    return ntr(
        "The goals conflict. In this {count} trade-off, no goal can gain unless another loses.",
        "The goals conflict. In these {count} trade-offs, no goal can gain unless another loses.",
        len(optimum["front"]),
    )


def overview(optimum: Optimum) -> list[int]:
    """Return the positions of a few trade-offs from end to end, and of the balanced choice."""
    last, steps = len(optimum["front"]) - 1, _OVERVIEW_ROWS - 1
    return sorted(
        {chosen_position(optimum), *(round(at * last / steps) for at in range(steps + 1))}
    )


def chosen_position(optimum: Optimum) -> int:
    return [each["inputs"] for each in optimum["front"]].index(optimum["inputs"])


def inputs_grid(optimum: Optimum, setting: Optimum | None = None) -> Grid:
    """Lay out the inputs of the optimum, or of another `setting` on its front."""
    kinds = dict.fromkeys(optimum.get("continuous", ()), tr("continuous"))
    kinds |= dict.fromkeys(optimum.get("whole", ()), tr("whole numbers"))
    rows = [
        [name, spell_cell(value), _span(optimum["searched"].get(name), 6), kinds.get(name, "")]
        for name, value in (setting or optimum)["inputs"].items()
    ]
    return Grid([tr("input"), tr("value"), tr("searched"), ""], rows, (0, 3))


def prediction_grids(optimum: Optimum, setting: Optimum) -> Iterator[Grid]:
    """Lay out a setting's predictions, its other goals, and any classes' probabilities."""
    measured, interval = optimum.get("best_measured", {}), setting["interval"]
    known = {*setting["inputs"], *setting["predicted"]}
    others = {} if setting["probabilities"] else setting.get("goals", {})
    values = setting["predicted"] | {text: x for text, x in others.items() if text not in known}
    head = [tr("target"), tr("predicted"), tr("90% interval"), tr("best measured")]
    rows = [
        [
            name,
            spell_cell(value, 5),
            _span(interval.get(name), 5),
            spell_cell(measured.get(name), 5),
        ]
        for name, value in values.items()
    ]
    kept = [at for at in range(len(head)) if any(row[at] for row in rows)]
    yield Grid([head[at] for at in kept], [[row[at] for at in kept] for row in rows], (0,))
    if chances := sorted(setting["probabilities"].items(), key=lambda pair: -pair[1]):
        rows = [[name, f"{chance:.4f}"] for name, chance in chances]
        yield Grid([tr("class"), tr("probability")], rows, (0,))


def front_grid(optimum: Optimum, positions: Sequence[int], digits: int = 5) -> Grid:
    """Lay out some trade-offs: a number, the goals, the other targets, and the inputs that vary."""
    front = [each["goals"] | each["predicted"] | each["inputs"] for each in optimum["front"]]
    names = [n for n in front[0] if n in optimum["goals"] or len({row[n] for row in front}) > 1]
    chosen = chosen_position(optimum)
    rows = [
        [f"{'* ' * (at == chosen)}{at + 1}", *(spell_cell(front[at][n], digits) for n in names)]
        for at in positions
    ]
    texts = [at for at, name in enumerate(names, 1) if isinstance(front[0][name], str)]
    return Grid(["", *names], rows, texts, [positions.index(chosen)] if chosen in positions else [])


def _span(ends: Sequence[object] | None, digits: int) -> str:
    if not ends:
        return ""
    return tr("{low} to {high}", low=spell_cell(ends[0], digits), high=spell_cell(ends[1], digits))
