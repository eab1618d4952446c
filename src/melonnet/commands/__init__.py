"""The jobs that MelonNet does, each as one request and one result.

The command line, the app and Python's functions are all made from these. A command imports what it
needs only when it runs, so that `--help` and `predict` start quickly.
"""

from melonnet.commands.base.request import Request
from melonnet.commands.compare import Compare
from melonnet.commands.evaluate import Evaluate
from melonnet.commands.explain import Explain
from melonnet.commands.export import Export
from melonnet.commands.fit import Fit
from melonnet.commands.forecast import Forecast
from melonnet.commands.inspect import Inspect
from melonnet.commands.lesson import Lesson
from melonnet.commands.optimize import Optimize
from melonnet.commands.predict import Predict
from melonnet.commands.sample import Sample
from melonnet.commands.suggest import Suggest

_IN_HELP_ORDER: list[type[Request]] = [
    Sample,
    Fit,
    Predict,
    Evaluate,
    Explain,
    Compare,
    Forecast,
    Optimize,
    Suggest,
    Inspect,
    Export,
    Lesson,
]
COMMANDS = {kind.command: kind for kind in _IN_HELP_ORDER}
