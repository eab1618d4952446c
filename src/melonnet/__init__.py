"""Perceptrons and back-propagation networks for tables."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from melonnet.commands.functions import compare as compare
    from melonnet.commands.functions import evaluate as evaluate
    from melonnet.commands.functions import explain as explain
    from melonnet.commands.functions import fit as fit
    from melonnet.commands.functions import forecast as forecast
    from melonnet.commands.functions import inspect as inspect
    from melonnet.commands.functions import optimize as optimize
    from melonnet.commands.functions import predict as predict
    from melonnet.commands.functions import suggest as suggest
    from melonnet.errors import DataWarning as DataWarning
    from melonnet.errors import DivergedError as DivergedError
    from melonnet.errors import MelonError as MelonError
    from melonnet.estimators.loading import load as load
    from melonnet.estimators.mlp import MLPClassifier as MLPClassifier
    from melonnet.estimators.mlp import MLPRegressor as MLPRegressor
    from melonnet.estimators.perceptron import Perceptron as Perceptron
    from melonnet.export import export_model as export_model
    from melonnet.report import write_report as write_report
    from melonnet.tables.read import read_table as read_table

__version__ = "0.3.0"

# Imported on first use: scikit-learn alone takes longer to import than `melonnet predict` to run.
_HOMES = {
    "DataWarning": "errors",
    "DivergedError": "errors",
    "MLPClassifier": "estimators.mlp",
    "MLPRegressor": "estimators.mlp",
    "MelonError": "errors",
    "Perceptron": "estimators.perceptron",
    "compare": "commands.functions",
    "evaluate": "commands.functions",
    "explain": "commands.functions",
    "export_model": "export",
    "fit": "commands.functions",
    "forecast": "commands.functions",
    "inspect": "commands.functions",
    "load": "estimators.loading",
    "optimize": "commands.functions",
    "predict": "commands.functions",
    "read_table": "tables.read",
    "suggest": "commands.functions",
    "write_report": "report",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'melonnet' has no attribute {name!r}")
    return getattr(import_module(f"melonnet.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
