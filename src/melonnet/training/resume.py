"""Training a model further, for `warm_start` and `partial_fit`."""

import warnings
from dataclasses import replace

import numpy as np

from melonnet.encoding.encoder import Encoder
from melonnet.encoding.frames import Tabular
from melonnet.encoding.missing import stated_gaps
from melonnet.encoding.targets import Quantities
from melonnet.engine.rows import gather
from melonnet.errors import DataWarning, MelonError
from melonnet.messages import mark, tr
from melonnet.model.fingerprints import merge
from melonnet.model.fitted import Model
from melonnet.model.intervals import Intervals
from melonnet.planning.given import GivenSettings
from melonnet.planning.plan import Plan, refuse_for_solver
from melonnet.text import prose
from melonnet.training.calibration import smeared_in_sample
from melonnet.training.chosen import record_continued
from melonnet.training.jobs import JobFactory
from melonnet.training.portfolio.ensemble import EnsembleTrainer

_FIXED = mark(
    "{name} was {value!r}, and can't change while training continues. "
    "Call fit with warm_start=False to start afresh."
)
_NEW_CATEGORIES = mark("The first call fixed the categories, so new ones can't be learned.")
_NEW_LOSS = mark("This model was trained on {loss}, and can't change its loss.")


def widen_encoder(earlier: Model, given: GivenSettings, X: Tabular) -> Encoder:
    """The encoder for more rows, if the settings leave the networks' shapes alone."""
    network = earlier.main_member.network
    fixed: dict[str, object] = {
        "hidden_layer_sizes": network.sizes[1:-1],
        "activation": network.activation,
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
    largest = max(member.network.params.size for member in earlier.members)
    refuse_for_solver(plan.recipes[0].name, largest)
    members = trainer.train_further(earlier.members)
    if isinstance(target := factory.target, Quantities):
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
