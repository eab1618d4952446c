"""What the classifier and the regressor share."""

import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from types import MethodType
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from melonnet.arrays import Array
from melonnet.blocks import each
from melonnet.encoding.frames import as_tabular
from melonnet.encoding.targets import Quantities
from melonnet.errors import MelonError, SettingError
from melonnet.estimators.fitted import ModelEstimator, warn_of
from melonnet.estimators.partitioned import opened
from melonnet.messages import mark, option, tr
from melonnet.model.summary.facts import summarise_chosen
from melonnet.model.summary.networks import why_stopped
from melonnet.planning.clashes import why_not_partial, without_idle
from melonnet.planning.given import given_settings
from melonnet.planning.recipes import MIN_ROWS_TO_VALIDATE
from melonnet.planning.settings import Settings
from melonnet.training.columns import describe_coded_rows
from melonnet.training.data import Dataset
from melonnet.training.labels.finding import describe_people, fit_finding_groups

_NOT_AN_MLP = mark("An MLP can't be trained with {solver}. Use melonnet.Perceptron.")
_UNWATCHED = mark(
    "early_stopping=True had no rows to watch: under {rows} rows, all of them train. "
    "Give validation_fraction or X_val to hold some out."
)
_SEVERAL = mark(
    "This model averages {count} networks, so it has no one set of weights. "
    "Train with n_networks=1 or combine='best'."
)
PARAMETERS = """
    "auto" is chosen from the table's size and around the other settings; `chosen_` says what it
    came to. With `preprocess=None` it is scikit-learn's default. A setting that the solver can't
    use is refused, unless it is at scikit-learn's default.

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int
        Units in each hidden layer; `()` is a linear model.
    activation : {"silu", "relu", "tanh", "logistic", "square", "identity"}
    solver : {"adam", "sgd", "lbfgs", "lm", "bayes", "anneal"}
        "lm" is Levenberg-Marquardt, and "bayes" that with an automatic penalty. Both regress.
    loss : {"log_loss"} or {"squared_error", "absolute_error", "huber", "poisson"}
    preprocess : {"auto", "standard", None}
        The full recipe; only imputing, one-hot and linear scaling; or nothing at all.
    missing : list of numbers and words, or None
        Codes such as -9999 are found, and count as gaps. A list adds more; None turns that off.
    target_scale : {"linear", "log"}
        The scale on which a regressor learns. Predictions estimate the mean on either.
    start : {"random", "ga", "pso"}
        Draw the starting weights, or search for them by a genetic algorithm or a particle swarm.
    n_networks : int
    combine : {"average", "best"}
    max_iter : int
        Epochs, or iterations of a solver that takes all rows at once.
    max_fun : int
        The most evaluations of the loss by "lbfgs".
    batch_size : int
    shuffle : bool
    learning_rate : {"cosine", "constant", "invscaling", "adaptive"}
        The schedule, for SGD and Adam alike.
    learning_rate_init, power_t, momentum, nesterovs_momentum, beta_1, beta_2, epsilon
        As in scikit-learn.
    temperature : float
        Where "anneal" starts, in the unit of the loss.
    alpha, l1, weight_decay, dropout : float
        scikit-learn's L2; an L1 penalty that reaches exact zeros; AdamW's decay; and the share
        of hidden units silenced at each step.
    class_weight : dict, "balanced" or None
    costs : dict or None
        What it costs to miss a class, such as `{"churned": 10}`; any other costs 1. `predict`
        then chooses the class of least expected cost. The probabilities don't change.
    early_stopping : bool
        Watch a loss on validation rows, and restore the best weights.
    validation_fraction : float
        One validation set for all networks, in place of a fold for each.
    split : {"random", "ordered"}
        "auto" holds out groups, and copies of a row, together. "random" doesn't look for copies.
        "ordered" validates on the last rows, as a time series needs.
    n_iter_no_change, tol
        Stop after that many epochs without that much gain. `tol=0` never stops at a plateau of
        the training loss.
    warm_start : bool
        Have `fit` continue from where it last stopped. Unless `max_iter` is given, it holds some
        rows out, and keeps the new training only as far as it helps on those.
    random_state : int or None
    n_jobs : int or None
        Networks trained at once; None is every core. The model doesn't depend on it.
    verbose : bool

    Attributes
    ----------
    chosen_ : dict
        What the settings came to.
    history_ : DataFrame
        A row for each network and epoch; `history_.attrs["unit"]` names the losses' unit.
    stop_reason_, loss_curve_, loss_, best_loss_, n_iter_, n_layers_, out_activation_
        Of the network with the largest share.
    coefs_, intercepts_ : list of arrays
        Of a single network, on its encoded inputs. For the table's own units, export the model.
    """


def _print_line(done: float, line: str) -> None:
    if line:
        print(line, file=sys.stderr)


class _NotOffered(SettingError, AttributeError):
    """`hasattr` then says no, as scikit-learn's tools expect, and a call says why."""


class Incremental:
    """Decorates `partial_fit`, so that it exists only where the settings let it work."""

    def __init__(self, method: Callable[..., object]) -> None:
        self._method = method

    def __get__(self, estimator: "NetworkEstimator | None", owner: type | None = None) -> Any:
        if estimator is None:
            return self._method
        reason = None
        with suppress(SettingError):  # a call will name a setting that is out of range
            reason = why_not_partial(without_idle(given_settings(estimator), partial=True))
        if reason:
            raise _NotOffered(reason)
        return MethodType(self._method, estimator)


class _Layers(list[Array]):
    """A list of a network's arrays, in which to replace one is to change the network."""

    def __init__(self, views: list[Array], overwrite: Callable[[list[Array]], None]) -> None:
        super().__init__(views)
        self._overwrite = overwrite

    def __setitem__(self, index: Any, value: Any) -> None:
        arrays = list(self)
        arrays[index] = value
        self._overwrite(arrays)

    def __reduce__(self) -> tuple[type, tuple[list[Array]]]:
        return list, (list(self),)


class NetworkEstimator(Settings, ModelEstimator):
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, X_val: Any = None, y_val: Any = None,
        *, groups: Any = None,
    ) -> Self:  # fmt: skip
        """Train on an array, list, or pandas, Polars or Dask frame.

        Rows that share one of `groups`, such as a patient's visits, are held out together.
        `X_val` replaces held-out rows.
        """
        if (X_val is None) != (y_val is None):
            raise MelonError(tr("Give both X_val and y_val, or neither."))
        validation = None if X_val is None else Dataset(X_val, y_val)
        return self._train(Dataset(X, y, sample_weight, groups), validation=validation)

    def _train(self, data: Dataset, partial: bool = False, **options: Any) -> Self:
        if self.solver == "perceptron":
            raise SettingError(tr(_NOT_AN_MLP, solver=option("solver", "perceptron")))
        earlier = getattr(self, "model_", None) if partial or self.warm_start else None
        with opened(data) as rows:
            self._check_target(rows.sample().y)
            self.model_ = model = fit_finding_groups(
                self,
                rows,
                classify=isinstance(self, ClassifierMixin),
                earlier=earlier,
                one_epoch=partial,
                progress=_print_line if self.verbose else None,
                **options,
            )
            notes = [] if earlier else list(describe_people(model.encoder, rows.sample().X))
            notes += self._describe_codes(rows.targets)
            if model.encoder.codes != (earlier.encoder.codes if earlier else ()):
                notes += model.encoder.describe_codes(each(as_tabular, rows.inputs))
        warn_of(notes, stacklevel=3)
        if self.early_stopping is True and not model.chosen.candidates[0].early_stopping:
            warn_of([tr(_UNWATCHED, rows=MIN_ROWS_TO_VALIDATE)], stacklevel=3)
        return self

    def _describe_codes(self, blocks: Iterable[Any]) -> list[str]:
        """Return a note on any rows, in these blocks of `y`, that have a code for their target."""
        target = self._model.target
        codes = target.missing if isinstance(target, Quantities) else ()
        return describe_coded_rows(target.names, codes, blocks)

    @property
    def n_layers_(self) -> int:
        return len(self._model.main_member.network.sizes)

    @property
    def out_activation_(self) -> str:
        return self._model.output.name(self._model.target)

    @property
    def n_outputs_(self) -> int:
        return self._model.target.outputs

    @property
    def chosen_(self) -> dict[str, Any]:
        return summarise_chosen(self._model.chosen)

    @property
    def history_(self) -> pd.DataFrame:
        curves = [
            pd.DataFrame(
                {
                    "network": number,
                    "epoch": np.arange(1, history.epochs + 1),
                    "train": history.train,
                    "validation": history.validation if len(history.validation) else np.nan,
                    "kept": np.arange(1, history.epochs + 1) == history.kept_epoch,
                }
            )
            for number, history in enumerate(member.history for member in self._model.members)
        ]
        history = pd.concat(curves, ignore_index=True)
        history.attrs["unit"] = self._model.main_member.history.unit
        return history

    @property
    def stop_reason_(self) -> str:
        return tr(
            "Training stopped because {reason}.",
            reason=why_stopped(self._model, self._model.main_member),
        )

    @property
    def loss_curve_(self) -> list[float]:
        return list(self._model.main_member.history.objective.tolist())

    @property
    def loss_(self) -> float:
        history = self._model.main_member.history
        return float(history.objective[history.kept_epoch - 1])

    @property
    def best_loss_(self) -> float:
        return min(self.loss_curve_)

    @property
    def effective_parameters_(self) -> float | None:
        """How many parameters the data determine, if the leading network is from "bayes"."""
        return self._model.main_member.history.effective_parameters

    @property
    def coefs_(self) -> list[Array]:
        return self._layers(0)

    @coefs_.setter
    def coefs_(self, values: Sequence[Array]) -> None:
        self._overwrite(self.coefs_, values)

    @property
    def intercepts_(self) -> list[Array]:
        return self._layers(1)

    @intercepts_.setter
    def intercepts_(self, values: Sequence[Array]) -> None:
        self._overwrite(self.intercepts_, values)

    def _layers(self, part: int) -> list[Array]:
        """Return each layer's weights if `part` is 0, or its biases if it is 1."""
        members = self._model.members
        if len(members) > 1:
            raise AttributeError(tr(_SEVERAL, count=len(members)))
        views = [layer[part] for layer in members[0].network.layers]
        return _Layers(views, lambda values: self._overwrite(views, values))

    def _overwrite(self, views: list[Array], values: Sequence[Array]) -> None:
        shapes = [view.shape for view in views]
        if [np.shape(value) for value in values] != shapes:
            raise MelonError(tr("This network's arrays have the shapes {shapes}.", shapes=shapes))
        for view, value in zip(views, values, strict=True):
            view[:] = value
        # The optimiser's memory was of other weights.
        self.model_ = replace(self.model_, members=(replace(self.model_.members[0], state=None),))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        reads_raw_tables = self.preprocess is not None
        tags.input_tags.allow_nan = tags.input_tags.string = reads_raw_tables
        return tags
