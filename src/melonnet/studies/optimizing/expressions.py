"""Arithmetic on columns and numbers, parsed into a tree and worked out with NumPy.

No part of the text is ever run as code.

>>> parse("2 * (a + [b c])^2", str).evaluate({"a": 1.0, "b c": 2.0}).item()
18.0
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple, NoReturn

import numpy as np

from melonnet.arrays import Array
from melonnet.errors import MelonError
from melonnet.messages import mark, tr
from melonnet.text import commas, narrow, prose, quoted

Values = Mapping[str, Any]  # a number or an array for each name
Resolver = Callable[[str], str]  # from a name as it was typed to the column's own, or a refusal

_MOST_TOKENS, _DEEPEST = 600, 40
_FUNCTIONS: dict[str, np.ufunc] = {
    "abs": np.absolute,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "log10": np.log10,
    "min": np.minimum,
    "max": np.maximum,
}
_OPERATIONS: dict[str, np.ufunc] = _FUNCTIONS | {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "negative": np.negative,
}
_COMPARISONS = ("<=", ">=", "<", ">", "=", "!=")
SYNONYMS = {"**": "^", "×": "*", "÷": "/", "≤": "<=", "≥": ">=", "==": "=", "≠": "!="}
_TOKEN = (
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?![\w.]))"
    r"|(?P<name>\w[\w.]*)"
    r"|\[(?P<bracketed>(?:[^\[\]]|\[[^\[\]]*\])+)\]"
    r"|(?P<sign>\*\*|[<>=!]=|\S)"
)
_ADVICE = mark(
    "Use numbers, columns, + - * / ^ and parentheses, and put a name with spaces or signs in "
    "[brackets]."
)


class Expression(NamedTuple):
    """A number, a name, or an operation on other expressions."""

    operation: str  # "number", "name", or one of `_OPERATIONS`
    operands: tuple[Any, ...]

    @property
    def names(self) -> list[str]:
        if self.operation in ("number", "name"):
            return list(self.operands) if self.operation == "name" else []
        return list(dict.fromkeys(name for each in self.operands for name in each.names))

    @property
    def name(self) -> str | None:
        """The name, if that is all there is to the expression."""
        return self.operands[0] if self.operation == "name" else None

    def evaluate(self, values: Values) -> Array:
        """Return its value, which is NaN or infinite where the arithmetic is undefined."""
        with np.errstate(all="ignore"):
            return np.asarray(self._evaluate(values), float)

    def _evaluate(self, values: Values) -> Any:
        if self.operation in ("number", "name"):
            return values[self.operands[0]] if self.operation == "name" else self.operands[0]
        function = _OPERATIONS[self.operation]
        operands = [each._evaluate(values) for each in self.operands]
        return function(*operands) if function.nin == 1 else reduce(function, operands)


class Relation(NamedTuple):
    left: Expression
    sign: str
    right: Expression


def constant(value: float) -> Expression:
    return Expression("number", (float(value),))


def column(name: str) -> Expression:
    return Expression("name", (name,))


def spelled(name: str) -> str:
    """Return a name as an expression must have it: in brackets, if it is awkward."""
    return name if name.isidentifier() else f"[{name}]"


def needing_no_brackets(names: Collection[str]) -> list[str]:
    """Return the names with spaces or signs that can't be mistaken for arithmetic on the others."""
    plain = {narrow(name).casefold() for name in names if name.isidentifier()}
    return [
        name
        for name in names
        if {word.casefold() for kind, word in _tokens(name) if kind == "name"} - plain
    ]


def _tokens(text: str, bare: Collection[str] = ()) -> list[tuple[str, str]]:
    """Return each token's kind and text. Each of the names `bare` is one token."""
    names = sorted((narrow(name) for name in bare if not name.isidentifier()), key=len)
    known = "|".join(map(re.escape, reversed(names))) or "(?!)"
    pattern = re.compile(rf"(?P<bare>(?i:{known}))(?![\w.])|{_TOKEN}")
    return [(str(m.lastgroup), m[str(m.lastgroup)]) for m in pattern.finditer(narrow(text))]


def parse(text: str, resolve: Resolver, bare: Collection[str] = ()) -> Expression:
    """Parse arithmetic, in which the names `bare` need no brackets."""
    parser = _Parser(text, resolve, bare)
    expression = parser.sum()
    parser.expect("")
    return expression


def parse_comparisons(text: str, resolve: Resolver, bare: Collection[str] = ()) -> list[Relation]:
    """Parse "a <= b", or a chain such as "10 <= a <= 20"."""
    parser = _Parser(text, resolve, bare)
    left, comparisons = parser.sum(), []
    while sign := parser.accept(_COMPARISONS):
        comparisons.append(Relation(left, sign, right := parser.sum()))
        left = right
    parser.expect("")
    if not comparisons:
        refusal = mark("{text} compares nothing. A requirement needs <=, >= or =.")
        raise MelonError(tr(refusal, text=quoted(text)))
    return comparisons


class _Parser:
    """Recursive descent, with a method for each level of precedence."""

    def __init__(self, text: str, resolve: Resolver, bare: Collection[str]) -> None:
        self.text, self.resolve, self.depth = text, resolve, 0
        self.tokens = _tokens(text, bare)[::-1]
        if len(self.tokens) > _MOST_TOKENS:
            self.refuse_length()

    def accept(self, signs: Sequence[str]) -> str:
        kind, word = self.tokens[-1] if self.tokens else ("", "")
        if kind != "sign" or (sign := SYNONYMS.get(word, word)) not in signs:
            return ""
        self.tokens.pop()
        return sign

    def expect(self, sign: str) -> None:
        """Pass over `sign`, or check that the text has ended if that is empty."""
        if (not self.accept([sign])) if sign else self.tokens:
            self.refuse()

    def refuse(self) -> NoReturn:
        problem = tr("{text} ends too soon.", text=quoted(self.text))
        if self.tokens:
            word = quoted(self.tokens[-1][1])
            problem = tr("Can't read {text} at {word}.", text=quoted(self.text), word=word)
        raise MelonError(prose([problem, tr(_ADVICE)]))

    def refuse_length(self) -> NoReturn:
        raise MelonError(tr("{text} is too long to work out.", text=quoted(self.text)))

    def sum(self) -> Expression:
        terms = [self.product()]
        while sign := self.accept(["+", "-"]):
            term = self.product()
            terms.append(term if sign == "+" else Expression("negative", (term,)))
        return Expression("+", tuple(terms)) if len(terms) > 1 else terms[0]

    def product(self) -> Expression:
        factors = [self.signed()]
        while sign := self.accept(["*", "/"]):
            factor = self.signed()
            factors.append(factor if sign == "*" else Expression("/", (constant(1), factor)))
        return Expression("*", tuple(factors)) if len(factors) > 1 else factors[0]

    def signed(self) -> Expression:
        self.depth += 1
        if self.depth > _DEEPEST:
            self.refuse_length()
        if sign := self.accept(["+", "-"]):
            result = self.signed() if sign == "+" else Expression("negative", (self.signed(),))
        else:
            result = self.atom()
            if self.accept(["^"]):
                result = Expression("^", (result, self.signed()))
        self.depth -= 1
        return result

    def atom(self) -> Expression:
        if self.accept(["("]):
            inner = self.sum()
            self.expect(")")
            return inner
        if not self.tokens or self.tokens[-1][0] == "sign":
            self.refuse()
        kind, word = self.tokens.pop()
        if kind == "number":
            return constant(float(word))
        if kind == "name" and self.accept(["("]):
            return self.call(word)
        if self.tokens and self.tokens[-1][0] != "sign":  # such as a name with a space in it
            self.refuse()
        return column(self.resolve(word))

    def call(self, name: str) -> Expression:
        if name not in _FUNCTIONS:
            problem = mark("There is no function {name}. The functions are {functions}.")
            told = tr(problem, name=quoted(name), functions=commas(_FUNCTIONS))
            raise MelonError(prose([told, tr(_ADVICE)]))
        arguments = [self.sum()]
        while _FUNCTIONS[name].nin > 1 and self.accept([","]):
            arguments.append(self.sum())
        self.expect(")")
        return Expression(name, tuple(arguments))
