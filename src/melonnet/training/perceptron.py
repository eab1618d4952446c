"""Training a perceptron: a model of one layer, with a step function for its output."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from melonnet.arrays import Array, sample_rows
from melonnet.encoding.encoder import Encoder
from melonnet.encoding.targets import Classes, Target
from melonnet.engine.features import Feature, tabulate
from melonnet.engine.history import History, Stop
from melonnet.engine.loop import Trained
from melonnet.engine.network import Network
from melonnet.engine.solvers.perceptron import Learned, PerceptronRule, learn
from melonnet.engine.solvers.separability import is_separable
from melonnet.errors import MelonError, SettingError
from melonnet.messages import mark, option, tr
from melonnet.model.distribution import Distribution
from melonnet.model.fingerprints import merge
from melonnet.model.fitted import Member, Model
from melonnet.model.intervals import Intervals
from melonnet.model.records import Candidate, Holdout, ResolvedSettings
from melonnet.model.step import StepFunction, Verdict, inputs_of
from melonnet.parallel.executors import Local
from melonnet.parallel.progress import NetworkCounter
from melonnet.planning.candidates import linear_recipe
from melonnet.planning.given import given_settings, seed_of, to_json
from melonnet.planning.recipes import TableSummary
from melonnet.planning.settings import Settings
from melonnet.training.data import Dataset, RowSource
from melonnet.training.examples import EncodedTable, InMemory, Split
from melonnet.training.features import count_inputs, design_inputs
from melonnet.training.jobs import JobFactory

MOST_VALUES = 250_000_000  # rows × inputs, where categories have to be expanded in memory
_MOST_EPOCHS, _LEAST_EPOCHS, _MOST_ROWS_VISITED = 1000, 20, 20_000_000
_MEDIAN_ROWS, _BASELINE_ROWS = 1_000, 20_000
_SETTINGS = {
    "solver", "preprocess", "missing", "max_iter", "learning_rate_init", "shuffle",
    "split", "random_state", "n_jobs", "verbose",
}  # fmt: skip
_ALREADY_SO = {"hidden_layer_sizes": (), "n_networks": 1, "early_stopping": False}
_VERDICTS: dict[bool | None, Verdict] = {True: "separable", False: "inseparable", None: "unknown"}
_UNUSED = mark("{name} has no effect with {solver}. Leave one of them out.")
_CLASSES_ONLY = mark("{solver} tells classes apart, and can't predict a quantity.")
_IN_MEMORY = mark("{solver} needs every row in memory, so it can't be used with {stream}.")
_TOO_LARGE = mark(
    "{rows:,} rows of {inputs:,} inputs are past a perceptron's limit of {limit:,} numbers. "
    "Use fewer rows, or leave out columns with many categories."
)


@dataclass(frozen=True)
class PerceptronOptions:
    """How a perceptron is trained."""

    rule: PerceptronRule
    epochs: int
    shuffle_key: int | None = None
    trace: bool = False


def refuse_for_perceptron(settings: Settings, data: RowSource, classify: bool) -> None:
    solver = option("solver", "perceptron")
    if not classify:
        raise SettingError(tr(_CLASSES_ONLY, solver=solver))
    if data.location != "memory":
        raise SettingError(tr(_IN_MEMORY, solver=solver, stream=option("stream", True)))
    for name, value in given_settings(settings).items():
        if name not in _SETTINGS and value != _ALREADY_SO.get(name, getattr(Settings, name)):
            raise SettingError(tr(_UNUSED, name=option(name), solver=solver))


def fit_perceptron(settings: Settings, data: Dataset, encoder: Encoder, target: Classes) -> Model:
    """Train what `solver="perceptron"` asks for, with a linear baseline for comparison."""
    given, seed = given_settings(settings), seed_of(settings)
    encoder = replace(encoder, preprocess=encoder.preprocess and "standard")
    rows = EncodedTable(encoder, data).examples(target, "float64")
    usual = min(max(_MOST_ROWS_VISITED // data.count, _LEAST_EPOCHS), _MOST_EPOCHS)
    rule = PerceptronRule(given.get("learning_rate_init", 1.0), batch=False, fires_at_zero=False)
    options = PerceptronOptions(
        rule, given.get("max_iter", usual), seed % 2**31 if settings.shuffle else None
    )
    model, _ = train_perceptron(zero_perceptron(encoder, target, rows.X), rows, options)

    summary = TableSummary(target.task, data.count, count_inputs(encoder), target.outputs)
    recipe = replace(linear_recipe(summary, model.loss), dtype="float64")
    factory = JobFactory(encoder, target, rows, seed, Local(1), NetworkCounter(None, 1))
    linear = factory.job(recipe, 0, Split(rows.sample(_BASELINE_ROWS), None)).run()
    baseline = linear.network if isinstance(linear, Trained) else None
    return replace(model, settings=to_json(settings, seed), baseline=baseline)


def zero_perceptron(encoder: Encoder, target: Classes, channels: Array) -> Model:
    """Return a perceptron for these encoded rows, with weights of zero."""
    features = tabulate([])
    if encoder.preprocess is not None:
        features = design_inputs(encoder, channels[:0], "standard")
    if encoder.is_unscaled and encoder.preprocess is not None:  # then 0 is no typical value
        sample = channels[sample_rows(len(channels), _MEDIAN_ROWS)]
        features[Feature._fields.index("fill")] = _medians(sample)
    sizes = features.shape[1] or encoder.width, target.outputs
    network, none = Network.zeros(sizes, "identity", "float64", features), np.empty(0)
    history = History("mistakes", none, none, none, kept_epoch=0, stop=Stop.LIMIT)
    candidate = Candidate(
        "perceptron",
        kept=True,
        hidden_layer_sizes=(),
        activation="identity",
        inputs="standard" if encoder.preprocess else "given",
        n_networks=1,
        combine="best",
        max_iter=0,
        early_stopping=False,
    )
    return Model(
        encoder,
        target,
        loss="softmax_cross_entropy" if target.task == "multiclass" else "binary_cross_entropy",
        members=(Member(network, 1.0, "perceptron", candidate=0, history=history),),
        temperature=1.0,
        rows=0,
        settings={},
        chosen=ResolvedSettings(
            Holdout("none"), refitted=False, candidates=(candidate,), diverged=0
        ),
        intervals=Intervals(np.empty((0, target.outputs))),
        fingerprints=np.empty(0, np.uint32),
        step=StepFunction(at_zero=0),
        distribution=Distribution.learn(encoder, len(channels), channels.__getitem__),
    )


def _medians(values: Array) -> Array:
    """Return each column's lower median, or 0 if it is all gaps. `np.nanmedian` is far slower."""
    middles = np.maximum(np.isfinite(values).sum(axis=0) - 1, 0) // 2
    medians = np.take_along_axis(np.sort(values, axis=0), middles[None], axis=0)[0]
    largest = np.finfo(np.float32).max  # that a feature can hold
    return np.asarray(np.nan_to_num(medians).clip(-largest, largest))


def weights_of(model: Model) -> Array:
    """Return each unit's weights followed by its θ, as (outputs, inputs + 1)."""
    ((weights, biases),) = model.main_member.network.layers
    return np.column_stack([weights.T, 0.0 - biases])


def with_weights(model: Model, units: Array) -> Model:
    """Return the model with other weights, laid out as `weights_of` gives them."""
    network = model.main_member.network.with_params(np.append(units.T[:-1], 0.0 - units.T[-1]))
    return replace(model, members=(replace(model.main_member, network=network),))


def should_fire(target: Target, Y: Array) -> Array:
    """Return the wanted outputs, as (outputs, rows). Of two classes, the later one fires."""
    wanted = np.arange(target.outputs)[:, None] if target.task == "multiclass" else 1
    return np.ascontiguousarray(np.equal(Y.T, wanted))


def train_perceptron(
    model: Model, rows: InMemory, options: PerceptronOptions
) -> tuple[Model, list[Learned]]:
    """Train each unit against the rest, from the model's weights. Also return each unit's
    result."""
    assert model.step is not None
    network, rule, count = model.main_member.network, options.rule, len(rows.X)
    if count * network.sizes[0] > max(MOST_VALUES, rows.X.size):
        raise MelonError(tr(_TOO_LARGE, rows=count, inputs=network.sizes[0], limit=MOST_VALUES))
    X, fires = inputs_of(network, rows.X), should_fire(model.target, rows.Y)
    units = [
        learn(
            X, y, start, rule, options.epochs, shuffle_key=options.shuffle_key, trace=options.trace
        )
        for y, start in zip(fires, weights_of(model), strict=True)
    ]
    converged = all(unit.converged for unit in units)
    updates = model.step.updates + sum(unit.updates for unit in units)
    step = StepFunction(
        int(rule.fires_at_zero), "converged" if converged else "unchecked", 0, updates
    )
    if rule.keeps_best and not converged:
        step = _diagnosed(step, X, fires, units)

    model = with_weights(model, np.array([unit.weights for unit in units]))
    history = model.main_member.history.then(_history(units, count))
    candidate = replace(
        model.chosen.candidates[0], max_iter=options.epochs, learning_rate_init=rule.eta
    )
    return replace(
        model,
        members=(replace(model.main_member, history=history),),
        rows=count,
        chosen=replace(model.chosen, candidates=(candidate,)),
        fingerprints=merge(model.fingerprints, rows.fingerprints),
        step=step,
    ), units


def _history(units: Sequence[Learned], rows: int) -> History:
    wrong = np.zeros(max(unit.epochs for unit in units))
    for unit in units:
        wrong[: unit.epochs] += unit.mistakes / (rows * len(units))
    stop = Stop.CONVERGED if all(unit.converged for unit in units) else Stop.LIMIT
    return History("mistakes", wrong, wrong, np.empty(0), kept_epoch=len(wrong), stop=stop)


def _diagnosed(
    step: StepFunction, X: Array, fires: Iterable[Array], units: Sequence[Learned]
) -> StepFunction:
    for at, (y, unit) in enumerate(zip(fires, units, strict=True)):
        if not unit.converged:
            separable = is_separable(X, y, X @ unit.weights[:-1] - unit.weights[-1])
            step = replace(step, verdict=_VERDICTS[separable], unit=at)
            if not separable:  # one such class is reason enough
                break
    return step
