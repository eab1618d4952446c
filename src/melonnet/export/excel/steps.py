"""A program's steps as array formulas. Each vector is a column of cells."""

import numpy as np

from melonnet.export import operations as op
from melonnet.export.excel.sheets import HUGE, CalculationSheet, CellRange, ConstantsSheet
from melonnet.export.program import Program
from melonnet.messages import tr

# MIN and MAX would take a whole vector to one number. A gap, #N/A, passes through all but IFNA.
_FORMULAS: dict[object, str] = {
    op.Sine: f"IF({{period}}<{HUGE:G},SIN(2*PI()*MOD({{x}}/{{period}},1)+{{phase}}),{{x}})",
    op.Match: "IF({level}<0,{x},1*({x}={level}))",
    op.Affine: "(({x}-{origin})*{slope}+{shift})",
    op.Clip: "IF({x}<{low},{low},IF({x}>{high},{high},{x}))",
    op.Exp: "IF({applies}>0,EXP(IF({x}>700,700,{x})),{x})",
    op.Narrow: "({x}*536870913-({x}*536870913-{x}))",  # Veltkamp's split, by 2²⁹ + 1, keeps 24 bits
    op.Fill: "_xlfn.IFNA({x},{value})",
}
_FUNCTIONS = {
    "identity": "{x}",
    "logistic": "(1+TANH({x}/2))/2",  # EXP would overflow
    "tanh": "TANH({x})",
    "relu": "{x}*({x}>0)",
    "silu": "{x}*(1+TANH({x}/2))/2",
    "square": "({x})^2",
    "exp": "EXP(IF({x}>700,700,{x}))",
    "softmax": "EXP({x}-MAX({x}))/SUM(EXP({x}-MAX({x})))",
    "above_zero": "1*({x}>0)",
    "from_zero": "1*({x}>=0)",
    "first_largest": "1*({positions}=MATCH(MAX({x}),{x},0))",
}


class FormulaBuilder:
    """Nests each step's formula in the next, and stores in cells any result that is reused."""

    def __init__(
        self, calculations: CalculationSheet, weights: ConstantsSheet, is_ready: str
    ) -> None:
        self._calculations, self._weights, self._is_ready = calculations, weights, is_ready
        self._x: CellRange | str = ""
        self._size = 0

    def predictions(self, program: Program, numbers: CellRange) -> CellRange:
        """Append the whole calculation, and return the range that holds the predictions."""
        self._start(numbers)
        channels = self._run(program.channels, tr("Scaled inputs"))
        vote, inputs = "", dict[int, CellRange]()
        for number, (share, features, layers) in enumerate(program.vote.networks, 1):
            if id(features) not in inputs:
                self._start(channels)
                inputs[id(features)] = self._run(features, tr("Network {n}: inputs", n=number))
            self._start(inputs[id(features)])
            for depth, at in enumerate(range(0, len(layers), 2), 1):
                self._run(layers[at : at + 2], tr("Network {n}: layer {m}", n=number, m=depth))
            self._x = f"{vote}{share:.15G}*{self._x}"
            vote = f"{self._store(tr('The vote, up to network {n}', n=number))}+"
        return self._run(program.link, tr("Answers"))

    def weigh(self, probabilities: CellRange, costs: tuple[float, ...]) -> CellRange:
        """Append each probability times the cost of missing its class, and return that range."""
        self._start(probabilities)
        zeros = np.zeros(len(costs))
        return self._run([op.Affine(zeros, np.array(costs), zeros)], tr("Probability × cost"))

    def _start(self, block: CellRange) -> None:
        self._x, self._size = block, block.size

    def _run(self, steps: list[op.Step], title: str) -> CellRange:
        for step in steps:
            self._x = self._formula(step, title)
        return self._store(title)

    def _store(self, title: str) -> CellRange:
        if not isinstance(self._x, CellRange):
            self._x = self._calculations.vector(
                title, f'IF({self._is_ready},{self._x},"")', self._size
            )
        return self._x

    def _formula(self, step: op.Step, title: str) -> CellRange | str:
        heading = f"{title} ({type(step).__name__})"
        match step:
            case op.Take(positions):
                if np.array_equal(positions, range(self._size)):
                    return self._x
                x, self._size = (
                    self._store(tr("{vector}, before expansion", vector=title)),
                    len(positions),
                )
                (wanted,) = self._weights.table(
                    heading, ["position"], (positions[:, None] + 1).tolist()
                )
                return f"LOOKUP({wanted},{x.positions},{x})"
            case op.Dense(weights, biases, rounding):
                rows = map(np.ndarray.tolist, np.column_stack([biases, weights.T]))
                bias, matrix = self._weights.table(heading, ["bias", "weights"], rows)
                self._size = len(biases)
                z = f"(MMULT({matrix},{self._x})+{bias})"
                size = f"(MMULT(ABS({matrix}),ABS({self._x}))+ABS({bias}))"
                return f"{z}*(ABS({z})>{rounding:G}*{size})" if rounding else z
            case op.Activation("identity"):
                return self._x
            case op.Activation(name):
                x = self._store(tr("{vector}, net inputs", vector=title))
                return _FUNCTIONS[name].format(x=x, positions=x.positions)
        head, rows = step._fields, np.array(step, float).T.tolist()
        ranges = self._weights.table(heading, head, rows) if head else []
        return _FORMULAS[type(step)].format(x=self._x, **dict(zip(head, ranges, strict=True)))
