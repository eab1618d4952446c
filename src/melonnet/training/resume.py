"""Training a model further, for `warm_start` and `partial_fit`."""

import warnings
from dataclasses import replace

import numpy as np

from melonnet.arrays import Array
from melonnet.encoding.encoder import Encoder
from melonnet.encoding.frames import Tabular
from melonnet.encoding.missing import stated_gaps
from melonnet.encoding.targets import Quantities
from melonnet.engine.losses import predictions
from melonnet.engine.rows import Rows, gather
from melonnet.errors import DataWarning, MelonError
from melonnet.messages import mark, tr
from melonnet.model.fingerprints import merge
from melonnet.model.fitted import Model
from melonnet.model.intervals import Intervals
from melonnet.model.member import Member
from melonnet.planning.given import GivenSettings
from melonnet.planning.plan import Plan, refuse_for_solver
from melonnet.text import prose
from melonnet.training.calibration import smeared_in_sample
from melonnet.training.chosen import record_continued
from melonnet.training.jobs import JobFactory
from melonnet.training.portfolio.ensemble import EnsembleTrainer

_STEPS = (0.0, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0)  # of the way from the old weights to the new
_MOST_VALIDATED = 5000
_SCEPTICISM = 40  # rows: with so few to validate on, a step must gain two standard errors
_FIXED = mark(
    "{name} was {value!r}, and can't change while training continues. "
    "Call fit with warm_start=False to start afresh."
)
_NEW_CATEGORIES = mark("The first call fixed the categories, so new ones can't be learned.")
_NEW_LOSS = mark("This model was trained on {loss}, and can't change its loss.")


def widen_encoder(earlier: Model, given: GivenSettings, X: Tabular) -> Encoder:
    """Return the encoder for more rows, if the settings leave the networks' shapes alone."""
    main = earlier.main_member
    fixed: dict[str, object] = {
        "hidden_layer_sizes": main.hidden_sizes,
        "activation": main.network.activation,
        "preprocess": earlier.encoder.preprocess,
    }
    if isinstance(earlier.target, Quantities):
        fixed["target_scale"] = "log" if earlier.target.log else "linear"
    # Fewer may be left than were asked for: the best one, or those that didn't diverge.
    if given.get("n_networks") != earlier.settings.get("n_networks"):
        fixed["n_networks"] = len(earlier.members)
    if len(earlier.members) > 1:
        fixed["combine"] = "average"
    for name, value in fixed.items():
        if given.get(name, value) != value:
            raise MelonError(tr(_FIXED, name=name, value=value))
    finds_codes = stated_gaps(given.get("missing", "auto"), given["preprocess"]) != ()
    encoder = earlier.encoder.covering(X, finds_codes)
    warn_of_new_categories(encoder, X)
    return encoder


def warn_of_new_categories(encoder: Encoder, X: Tabular) -> None:
    for unusual in encoder.new_categories(X):
        warnings.warn(prose([unusual.describe(), tr(_NEW_CATEGORIES)]), DataWarning, stacklevel=6)


def resume(earlier: Model, plan: Plan, factory: JobFactory, trainer: EnsembleTrainer) -> Model:
    if plan.loss != earlier.loss:
        raise MelonError(tr(_NEW_LOSS, loss=earlier.loss))
    largest = max(member.n_parameters for member in earlier.members)
    refuse_for_solver(plan.recipes[0].name, largest)
    if plan.may_revert:  # each network is about to learn the probabilities by itself
        folded = (each.divided_by(earlier.temperature) for each in earlier.members)
        earlier = replace(earlier, members=tuple(folded), temperature=1.0)
    members = trainer.train_further(earlier.members)
    if plan.may_revert and trainer.validation:
        members = _as_far_as_helps(earlier, members, trainer.validation)
    if isinstance(target := factory.target, Quantities):
        if not plan.may_revert:  # or the rows may be too few to improve on the earlier estimate
            target = smeared_in_sample(target, factory, members)
        if np.isfinite(target.floors).any():  # the new rows may show that there is none
            lowest = target.unscaled(gather(factory.examples.everything().blocks).Y.min(axis=0))
            is_broken = lowest < target.floors - 1e-6 * target.scales
            target = replace(target, floors=np.where(is_broken, -np.inf, target.floors))
    return replace(
        earlier,
        encoder=factory.encoder,
        members=members,
        rows=factory.examples.everything().count,
        chosen=record_continued(plan, earlier.chosen, members),
        target=target,
        intervals=Intervals(np.empty((0, target.outputs))),  # of other weights than these
        leverage=None,  # of the earlier rows alone
        drifts=(),
        fingerprints=merge(earlier.fingerprints, factory.examples.fingerprints),
    )


def _as_far_as_helps(
    earlier: Model, trained: tuple[Member, ...], validation: Rows
) -> tuple[Member, ...]:
    """Return weights part of the way from the earlier to the trained ones, by the validation loss.

    Training on new rows alone forgets the old ones, so a step must gain a standard error:
    more if the rows are few, since they may then lack the mistakes that expose overconfidence.
    """
    X, Y, weight, _ = validation.sample(_MOST_VALIDATED, 0)
    weight = weight / weight.mean() if len(weight) else np.ones(len(X))

    def between(step: float) -> tuple[Member, ...]:
        pairs = zip(earlier.members, trained, strict=True)
        return tuple(_interpolated(old, new, step) for old, new in pairs)

    def losses(step: float) -> Array:
        model = replace(earlier, members=between(step))
        z = model.output.net_inputs(*model.weighted_networks, X)
        return np.asarray(weight * _row_losses(earlier.loss, predictions(earlier.loss, z), Y))

    changes = np.array(list(map(losses, _STEPS)))
    changes -= changes[0].copy()
    errors = changes.std(axis=1, ddof=1) / np.sqrt(len(X)) if len(X) > 1 else np.abs(changes[:, 0])
    return between(_STEPS[np.argmin(changes.mean(axis=1) + (1 + _SCEPTICISM / len(X)) * errors)])


def _interpolated(old: Member, new: Member, step: float) -> Member:
    end = new.network.params
    params = ((1 - step) * old.network.params + step * end).astype(end.dtype)
    return replace(new, network=new.network.with_params(params))


def _row_losses(loss: str, y_pred: Array, Y: Array) -> Array:
    if loss == "softmax_cross_entropy":
        losses = -np.log(np.take_along_axis(y_pred, Y.astype(int), axis=1).clip(1e-15))
    elif loss == "binary_cross_entropy":
        losses = -np.log(np.where(Y == 1, y_pred, 1 - y_pred).clip(1e-15))
    else:
        losses = np.abs(y_pred - Y) ** (2 if loss in ("squared_error", "poisson") else 1)
    return np.asarray(losses.sum(axis=1))
