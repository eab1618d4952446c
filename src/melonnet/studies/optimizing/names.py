"""The names that a goal or a requirement may use: inputs, targets and classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from melonnet.cells.names import find_column, fold_name
from melonnet.cells.spelling import as_text
from melonnet.encoding.targets import Classes, Target
from melonnet.errors import MelonError
from melonnet.messages import mark, tr
from melonnet.studies.optimizing.expressions import Expression, needing_no_brackets, parse
from melonnet.studies.optimizing.variables import Variable
from melonnet.text import listed, quoted

_YES_OR_NO = (["0", "1"], ["false", "true"], ["no", "yes"])


@dataclass(frozen=True)
class Names:
    inputs: Sequence[Variable]
    outputs: Sequence[str]  # each target, or each class as in "survived = 1"
    aliases: Mapping[str, str]  # shorter names for classes
    are_classes: bool = False

    @classmethod
    def of(cls, inputs: Sequence[Variable], target: Target) -> "Names":
        if not isinstance(target, Classes):
            return cls(inputs, target.names, {})
        labels = target.class_names
        if len(target.names) > 1:
            outputs = [f"{label} = 1" for label in labels]
        else:
            outputs = [f"{target.names[0]} = {label}" for label in labels]
        aliases = dict(zip(labels, outputs, strict=True))
        if [*map(fold_name, labels)] in _YES_OR_NO:
            aliases[target.names[0]] = outputs[1]
        return cls(inputs, outputs, aliases, are_classes=True)

    def __contains__(self, wanted: str) -> bool:
        return self.find(wanted) is not None

    def find(self, wanted: object) -> str | None:
        """Return the output or input that is meant, forgiving case and spaces if need be."""
        known = {each.name: each.name for each in self.inputs}
        known |= {**self.aliases, **{name: name for name in self.outputs}}
        if (text := as_text(wanted)) in known:
            return known[text]
        alike = {name for key, name in known.items() if fold_name(key) == fold_name(text)}
        return alike.pop() if len(alike) == 1 else None

    @property
    def bare(self) -> list[str]:
        """The names that an expression may have without brackets."""
        outputs = self.aliases if self.are_classes else self.outputs
        return needing_no_brackets([*(each.name for each in self.inputs), *outputs])

    def parse(self, text: str) -> Expression:
        return parse(text, self.in_arithmetic, self.bare)

    def find_input(self, wanted: str) -> Variable | None:
        name = self.find(wanted)
        return next((each for each in self.inputs if each.name == name), None)

    def in_arithmetic(self, wanted: str) -> str:
        """Return the name that is meant, or refuse one that is unknown or stands for no number."""
        name = self.find(wanted)
        if name is None and self.are_classes and not self._is_near_an_input(wanted):
            refusal = mark("{name} isn't one of the model's classes. Name one of {names}.")
            raise MelonError(tr(refusal, name=quoted(wanted), names=listed(list(self.aliases))))
        name = name or find_column([*self.outputs, *(each.name for each in self.inputs)], wanted)
        variable = None if name in self.outputs else self.find_input(name)
        if variable and variable.column.reading.kind in ("text", "date"):
            refusal = mark(
                "{name} holds no numbers to do arithmetic on. A requirement can compare it with "
                "one of its values, as in {example}."
            )
            example = quoted(f"{name} != {variable.spell(variable.trained[0])}")
            raise MelonError(tr(refusal, name=quoted(name), example=example))
        return name

    def _is_near_an_input(self, wanted: str) -> bool:
        near = get_close_matches(wanted, [*self.aliases, *(each.name for each in self.inputs)], 1)
        return bool(near) and near[0] not in self.aliases
