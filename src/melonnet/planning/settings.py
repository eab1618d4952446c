"""What a user may ask of a network. Each setting states its rule, its solvers and its option once.

The command line builds its options from these, so this file imports nothing slow.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, get_args

from melonnet.choices import Activation, Combine, Preprocess, Schedule, SolverName, Start
from melonnet.messages import mark
from melonnet.options import Option
from melonnet.planning import rules
from melonnet.planning.rules import AMOUNT, COUNT, POSITIVE, SHARE, SWITCH, Rule, one_of

if TYPE_CHECKING:
    import numpy as np

Auto = Literal["auto"]
Seed: TypeAlias = "int | np.random.RandomState | np.random.Generator | None"
Missing = Collection[str | float] | str | float | None
SplitStyle = Literal["random", "ordered"]
TargetScale = Literal["linear", "log"]
RegressionLoss = Literal["squared_error", "absolute_error", "huber", "poisson"]
SOLVERS: tuple[SolverName, ...] = get_args(SolverName)
_DESCENT: tuple[SolverName, ...] = ("adam", "sgd")


class Setting(NamedTuple):
    rule: Rule
    option: Option = Option("", front_ends=("python",))
    solvers: tuple[SolverName, ...] = SOLVERS  # that use it
    idle: object = None  # the value that asks for nothing, and so suits any solver
    descent: str | None = None  # its field in `Descent`


def shown(flag: str, label: str, help: str, **choices: str) -> Option:
    """Offer a setting on the command line and in the app, which has these words for `choices`."""
    return Option(help, label, flag=flag, choices=choices)


def _setting(default: object, *args: Any, **facts: Any) -> Any:
    setting = Setting(*args, **facts)
    option = setting.rule.applied_to(replace(setting.option, section="network"))
    return field(default=default, metadata={"setting": setting, "option": option})


def _auto(*args: Any, **facts: Any) -> Any:
    return _setting("auto", *args, **facts)


@dataclass(eq=False, repr=False)
class Settings:
    """The estimators' parameters, which their docstring explains."""

    hidden_layer_sizes: Sequence[int] | int | Auto = _auto(
        rules.SIZES,
        shown("--hidden", mark("Hidden units"), mark("Such as 10 or 64,32; 0 for none.")),
    )
    activation: Activation | Auto = _auto(
        one_of(Activation),
        shown(
            "--activation",
            mark("Activation"),
            mark("silu, relu, tanh, logistic, square or identity."),
            silu="SiLU",
            relu="ReLU",
            tanh="tanh",
            logistic="Sigmoid",
            square=mark("square"),
            identity=mark("identity"),
        ),
    )
    _: KW_ONLY
    solver: SolverName | Literal["perceptron"] | Auto = _auto(
        one_of(Literal[SolverName, "perceptron"]),
        shown(
            "--solver",
            mark("Solver"),
            mark("adam, sgd, lbfgs, lm, bayes, anneal or perceptron."),
            adam="Adam",
            sgd="SGD",
            lbfgs="L-BFGS",
            lm="Levenberg-Marquardt",
            bayes=mark("Bayesian regularisation"),
            anneal=mark("simulated annealing"),
            perceptron=mark("the perceptron's rule"),
        ),
    )
    loss: Literal["log_loss", RegressionLoss] | Auto = _auto(
        one_of(Literal["log_loss", RegressionLoss]),
        shown(
            "--loss",
            mark("Loss"),
            mark("squared_error, absolute_error, huber or poisson."),
            squared_error=mark("squared error"),
            absolute_error=mark("absolute error"),
            huber="Huber",
            poisson=mark("Poisson"),
            log_loss=mark("log loss"),
        ),
    )
    preprocess: Preprocess = _auto(
        one_of(Literal["auto", "standard", None]),
        shown(
            "--preprocess",
            mark("Preprocessing"),
            mark("auto, standard or none."),
            standard=mark("standardise"),
            none=mark("none"),
        ),
    )
    # The command line's --missing is one of the reader's options, and is passed on from there.
    missing: Missing = _auto(rules.CELLS)
    target_scale: TargetScale | Auto = _auto(
        one_of(TargetScale),
        shown(
            "--target-scale",
            mark("Target's scale"),
            mark("auto, linear or log."),
            linear=mark("linear"),
            log=mark("logarithmic"),
        ),
    )
    start: Start = _setting(
        "random",
        one_of(Start),
        shown(
            "--start",
            mark("Starting weights"),
            mark("random, or search for weights by ga or pso."),
            random=mark("random"),
            ga=mark("genetic algorithm"),
            pso=mark("particle swarm"),
        ),
    )
    n_networks: int | Auto = _auto(
        COUNT, shown("--networks", mark("Networks"), mark("How many to train."))
    )
    combine: Combine | Auto = _auto(
        one_of(Combine),
        shown(
            "--combine",
            mark("Combining networks"),
            mark("average them, or keep the best."),
            average=mark("average them"),
            best=mark("keep the best"),
        ),
    )
    max_iter: int | Auto = _auto(
        COUNT, shown("--epochs", mark("Epochs"), mark("At most this many."))
    )
    max_fun: int | Auto = _auto(COUNT, solvers=("lbfgs",))
    batch_size: int | Auto = _auto(
        COUNT,
        shown("--batch-size", mark("Batch size"), mark("Rows to a step.")),
        _DESCENT,
        descent="batch",
    )
    shuffle: bool = _setting(True, SWITCH, descent="shuffle")
    learning_rate: Schedule | Auto = _auto(
        one_of(Schedule),
        shown(
            "--schedule",
            mark("Rate schedule"),
            mark("cosine, constant, invscaling or adaptive."),
            cosine=mark("cosine decay"),
            constant=mark("constant"),
            invscaling=mark("inverse scaling"),
            adaptive=mark("adaptive"),
        ),
        _DESCENT,
        idle="constant",
        descent="schedule",
    )
    learning_rate_init: float | Auto = _auto(
        POSITIVE,
        shown("--rate", mark("Learning rate"), mark("The learning rate.")),
        (*_DESCENT, "anneal"),
        descent="rate",
    )
    power_t: float | Auto = _auto(AMOUNT, solvers=_DESCENT, descent="power")
    momentum: float | Auto = _auto(
        rules.UP_TO_ONE,
        shown("--momentum", mark("Momentum"), mark("For sgd.")),
        ("sgd",),
        descent="momentum",
    )
    nesterovs_momentum: bool | Auto = _auto(SWITCH, solvers=("sgd",), descent="nesterov")
    beta_1: float | Auto = _auto(SHARE, solvers=("adam",), descent="momentum")
    beta_2: float | Auto = _auto(SHARE, solvers=("adam",), descent="beta_2")
    epsilon: float | Auto = _auto(POSITIVE, solvers=("adam",), descent="epsilon")
    temperature: float | Auto = _auto(
        AMOUNT, shown("--temperature", mark("Temperature"), mark("For anneal.")), ("anneal",)
    )
    alpha: float = _setting(
        0.0,
        AMOUNT,
        shown("--alpha", mark("L2 penalty"), mark("The L2 penalty, as in scikit-learn.")),
        (*_DESCENT, "lbfgs", "lm", "anneal"),
        idle=0,
    )
    l1: float = _setting(
        0.0,
        AMOUNT,
        shown("--l1", mark("L1 penalty"), mark("The L1 penalty.")),
        (*_DESCENT, "anneal"),
        0,
    )
    weight_decay: float | Auto = _auto(
        AMOUNT,
        shown("--weight-decay", mark("Weight decay"), mark("As in AdamW.")),
        _DESCENT,
        idle=0,
        descent="weight_decay",
    )
    dropout: float | Auto = _auto(
        SHARE,
        shown("--dropout", mark("Dropout"), mark("The share of hidden units silenced.")),
        _DESCENT,
        0,
        "dropout",
    )
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = _setting(
        None,
        rules.CLASS_WEIGHTS,
        shown(
            "--class-weight",
            mark("Class weights"),
            mark("balanced makes rare classes count more."),
            balanced=mark("balanced"),
        ),
    )
    costs: Mapping[Any, float] | None = _setting(
        None,
        rules.COSTS,
        Option(
            mark("Missing this class costs X, and another 1, as in churned=10."),
            mark("Costs of missing a class"),
            "CLASS=X",
            flag="--cost",
        ),
    )
    early_stopping: bool | Auto = _auto(
        SWITCH,
        shown("--early-stopping", mark("Early stopping"), mark("Keep the best epoch's weights.")),
    )
    validation_fraction: float | Auto = _auto(
        SHARE,
        shown(
            "--validation-fraction",
            mark("Validation share"),
            mark("One validation set, not folds."),
        ),
    )
    split: SplitStyle | Auto = _auto(
        one_of(SplitStyle),
        shown(
            "--split",
            mark("Rows held out"),
            mark("random rows are held out, or with ordered, the latest."),
            random=mark("at random"),
            ordered=mark("the latest"),
        ),
    )
    n_iter_no_change: int | Auto = _auto(
        rules.PATIENCE,
        shown("--patience", mark("Patience"), mark("Stop after this many epochs with no gain.")),
    )
    tol: float | Auto = _auto(
        AMOUNT, shown("--tol", mark("Tolerance"), mark("The least gain that counts."))
    )
    warm_start: bool = _setting(False, SWITCH)
    random_state: Seed = _setting(
        0, rules.SEED, shown("--seed", mark("Seed"), mark("The same seed gives the same model."))
    )
    n_jobs: int | None = _setting(
        None,
        rules.JOBS,
        shown("--jobs", mark("Cores"), mark("Networks at once; by default, one a core.")),
    )
    verbose: bool | int = _setting(False, rules.VERBOSITY)


SETTINGS: dict[str, Setting] = {each.name: each.metadata["setting"] for each in fields(Settings)}
