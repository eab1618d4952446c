"""The columns' permutation importance, and the leading ones' partial dependence."""

from dataclasses import dataclass
from functools import cached_property

from melonnet.encoding.frames import Tabular
from melonnet.encoding.targets import Classes, Target
from melonnet.evaluation.assess import Assessment
from melonnet.evaluation.probing import LEADING_COLUMNS, Importance, importances
from melonnet.evaluation.responses import Response, Surface, Sweep, responses, surface
from melonnet.model.fitted import Model

_MOST_CURVES = 9  # of a table too wide to give every column one


@dataclass(frozen=True, eq=False)
class Influence:
    model: Model
    table: Tabular  # the rows that responses are averaged over
    ranked: list[Importance]

    @cached_property
    def curves(self) -> list[Response]:
        """In order of importance."""
        is_small = len(self.ranked) <= LEADING_COLUMNS
        leading = self.ranked if is_small else self.ranked[:_MOST_CURVES]
        return responses(self.model, self.table, [each.column for each in leading])

    @cached_property
    def surface(self) -> Surface | None:
        """For the two leading columns that vary, if there are two."""
        return surface(self.model, self.table, *self.curves[:2]) if len(self.curves) > 1 else None

    def as_json(self) -> dict[str, object]:
        target, found = self.model.target, self.surface
        columns = [
            {"name": name, "importance": harm, "low": low, "high": high}
            for _, name, harm, low, high in self.ranked
        ]
        return {
            "importance": {"measure": importance_measure(self.model), "columns": columns},
            "surface": found
            and {
                "inputs": [found.across.title, found.up.title],
                "values": [_plain(found.across), _plain(found.up)],
                # outputs[name][i][j] is for the first input's ith value and the second's jth.
                "outputs": dict(
                    zip(output_names(target), found.predictions.T.tolist(), strict=True)
                ),
            },
        }


def measure_influence(model: Model, assessment: Assessment) -> Influence:
    """Rank the columns. Curves use the training rows if at hand: tested ones may be only a
    corner."""
    return Influence(model, (assessment.training or assessment).data.X, importances(assessment))


def importance_measure(model: Model) -> str:
    """Return the score by which importance is measured."""
    if not isinstance(model.target, Classes):
        return "r2"
    return "log_loss" if model.has_probabilities else "accuracy"


def output_names(target: Target) -> list[str]:
    """Return a name for each column of a model's predictions."""
    return list(target.class_names if isinstance(target, Classes) else target.names)


def _plain(sweep: Sweep) -> list[float | str]:
    return list(
        (sweep.values.astype(str) if sweep.values.dtype.kind == "M" else sweep.values).tolist()
    )
