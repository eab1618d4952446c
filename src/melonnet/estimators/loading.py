"""A model file, as the estimator that could have made it."""

from melonnet.encoding.targets import Classes
from melonnet.estimators.mlp import MLPClassifier, MLPRegressor
from melonnet.estimators.perceptron import Perceptron, parameters_of
from melonnet.files import PathLike
from melonnet.model.file.storage import load_model
from melonnet.model.fitted import Model
from melonnet.planning.given import from_json


def load(path: PathLike) -> MLPClassifier | MLPRegressor | Perceptron:
    """Open a model written by `save` or by `melonnet fit`. No code in the file is run."""
    return estimator_of(load_model(path))


def estimator_of(model: Model) -> MLPClassifier | MLPRegressor | Perceptron:
    """Wrap a model in the estimator that could have trained it."""
    kind = MLPClassifier if isinstance(model.target, Classes) else MLPRegressor
    estimator = (
        Perceptron(**parameters_of(model)) if model.step else kind(**from_json(model.settings))
    )
    estimator.model_ = model
    return estimator
