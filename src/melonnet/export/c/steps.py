"""A program's steps as C loops.

Steps that treat each element alone are fused into the loop of the next layer. A network's hundreds
of inputs are therefore never stored, which lets it run in a microcontroller's 2 KB of memory.
"""

from typing import NamedTuple

import numpy as np

from melonnet.export import operations as op
from melonnet.export.c.tables import Tables

_ACTIVATIONS = {
    "logistic": "1 / (1 + exp(-v))",
    "tanh": "tanh(v)",
    "relu": "v < 0 ? 0 : v",
    "silu": "v / (1 + exp(-v))",
    "square": "v * v",
    "exp": "exp(v > 700 ? 700 : v)",
    "above_zero": "v > 0",
    "from_zero": "v >= 0",
}


class Loop(NamedTuple):
    """A vector that isn't stored yet: element i is `array[source]`, after `body` has changed it."""

    array: str
    width: int
    source: str = "i"
    body: tuple[str, ...] = ()  # statements on v
    depends_on_position: bool = False  # whether any of them differs from element to element

    def then(self, *statements: str, depends_on_position: bool = True) -> "Loop":
        depends = self.depends_on_position or (depends_on_position and bool(statements))
        return self._replace(body=(*self.body, *statements), depends_on_position=depends)


class Statements:
    """The body of the prediction function, and the length of each local array that it uses."""

    def __init__(self, tables: Tables, columns: int) -> None:
        self.tables, self.lines, self.arrays = tables, list[str](), {"x": columns}

    def run(self, steps: list[op.Step], loop: Loop) -> Loop:
        for step in steps:
            loop = self._step(step, loop)
        return loop

    def close(self, loop: Loop, *last: str) -> None:
        """Write the loop, with `last` as the statements that use each finished v."""
        body = [f"v = {loop.array}[{loop.source}];", *loop.body, *last]
        self.lines += [_each("i", loop.width) + " {", *(f"    {line}" for line in body), "}"]

    def _step(self, step: op.Step, loop: Loop) -> Loop:
        match step:
            case op.Take(positions):
                return self._take(positions, loop)
            case op.Dense():
                return self._dense(step, loop)
            case op.Sum(networks):
                return self._sum(networks, loop)
            case op.Activation("identity"):
                return loop
            case op.Activation("softmax"):
                return self._softmax(self._store(loop))
            case op.Activation("first_largest"):
                return self._find_largest(self._store(loop)).then("v = i == j;")
            case op.Activation(name):
                return loop.then(f"v = {_ACTIVATIONS[name]};", depends_on_position=False)
            case op.Narrow():  # GCC 12's vectoriser would drop a plain cast
                narrowing = "{ volatile float narrow = (float)v; v = narrow; }"
                return loop.then(narrowing, depends_on_position=False)
        return loop.then(*self._elementwise(step))

    def _elementwise(self, step: op.Step) -> list[str]:
        """Return the statements for one element, less any that would change nothing."""
        element = self.tables.element

        def unless(neutral: float, statement: str, **fields: op.Array) -> list[str]:
            ((field, values),) = fields.items()
            return [] if np.all(values == neutral) else [statement.format(element(field, values))]

        match step:
            case op.Affine(origin, slope, shift):
                return [
                    *unless(0, "v -= {0};", origin=origin),
                    *unless(1, "v *= {0};", slope=slope),
                    *unless(0, "v += {0};", shift=shift),
                ]
            case op.Clip(low, high):
                return [
                    *unless(-np.inf, "if (v < {0}) v = {0};", low=low),
                    *unless(np.inf, "if (v > {0}) v = {0};", high=high),
                ]
            case op.Match(level):
                return unless(-1, "if ({0} >= 0 && !isnan(v)) v = v == {0};", level=level)
            case op.Exp(applies):
                return [f"if ({element('logged', applies)} > 0) v = {_ACTIVATIONS['exp']};"]
            case op.Fill(value):
                return [f"if (isnan(v)) v = {element('fill', value)};"]
            case op.Sine(period, phase):
                days, angle = element("period", period), element("phase", phase)
                return [
                    f"if (!isinf({days}))",
                    f"    v = sin(6.283185307179586 * fmod(v / {days}, 1) + {angle});",
                ]
        raise NotImplementedError(step)

    def _take(self, positions: op.Array, loop: Loop) -> Loop:
        if np.array_equal(positions, np.arange(loop.width)):
            return loop
        if loop.depends_on_position or loop.source != "i":
            loop = self._store(loop)
        return loop._replace(width=len(positions), source=self.tables.element("source", positions))

    def _dense(self, step: op.Dense, loop: Loop) -> Loop:
        units = len(step.biases)
        sums, each_unit = self._spare(loop, units), _each("j", units)
        bias = self.tables.element("biases", step.biases, "j")
        term = f"v * MELON_REAL({self.tables.array('weights', step.weights)}[i * {units} + j])"
        self.lines.append(f"{each_unit} {sums}[j] = {bias};")
        if not step.rounding:
            self.close(loop, f"{each_unit} {sums}[j] += {term};")
            return Loop(sums, units)
        self.lines.append(f"{each_unit} {self._array('sizes', units)}[j] = fabs({bias});")
        self.close(loop, f"{each_unit} {sums}[j] += {term}, sizes[j] += fabs({term});")
        to_zero = f"if (fabs(v) <= {step.rounding!r} * sizes[i]) v = 0; /* only rounding error */"
        return Loop(sums, units).then(to_zero)

    def _sum(self, networks: list[op.WeightedNetwork], loop: Loop) -> Loop:
        if len(networks) == 1:
            return self._network(networks[0], loop)
        channels = self._store(loop, "channels")
        for number, network in enumerate(networks):
            self.lines += ["", f"/* Network {number + 1} */"]
            outputs = self._network(network, channels)
            vote = self._array("vote", outputs.width)
            self.close(outputs, f"{vote}[i] {'+=' if number else '='} v;")
        self.lines.append("")
        return Loop(vote, outputs.width)

    def _network(self, network: op.WeightedNetwork, channels: Loop) -> Loop:
        outputs = self.run(network.features + network.layers, channels)
        if np.all(network.share == 1):
            return outputs
        return outputs.then(f"v *= {self.tables.element('share', network.share)};")

    def _softmax(self, z: Loop) -> Loop:
        self._find_largest(z)
        self.lines += [
            f"v = {z.array}[j], {self._array('total', 1)}[0] = 0;",
            f"{_each('i', z.width)} total[0] += {z.array}[i] = exp({z.array}[i] - v);",
        ]
        return z.then("v /= total[0];")

    def _find_largest(self, z: Loop) -> Loop:
        """Leave in j the position of the first largest element."""
        self.lines.append(
            f"for (i = j = 0; i < {z.width}; i++) if ({z.array}[i] > {z.array}[j]) j = i;"
        )
        return z

    def _store(self, loop: Loop, name: str | None = None) -> Loop:
        if name is None and loop == Loop(loop.array, loop.width):
            return loop
        array = self._array(name, loop.width) if name else self._spare(loop, loop.width)
        self.close(loop, f"{array}[i] = v;")
        return Loop(array, loop.width)

    def _spare(self, loop: Loop, width: int) -> str:
        """Return whichever of the two working arrays the loop doesn't read."""
        return self._array("y" if loop.array == "x" else "x", width)

    def _array(self, name: str, width: int) -> str:
        self.arrays[name] = max(width, self.arrays.get(name, 0))
        return name


def _each(counter: str, count: int) -> str:
    return f"for ({counter} = 0; {counter} < {count}; {counter}++)"
