"""The command `export`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from melonnet.commands.base import shared
from melonnet.commands.base.inputs import open_model
from melonnet.commands.base.monitor import Monitor
from melonnet.commands.base.outputs import check_output
from melonnet.commands.base.request import Request
from melonnet.commands.base.result import Printout, Result
from melonnet.messages import mark, tr
from melonnet.options import REQUIRED


@dataclass(frozen=True, kw_only=True, eq=False)
class Export(Request):
    command = "export"
    help = mark(
        "Write a model in a form that works without MelonNet.\n\n"
        ".xlsx is a workbook of live formulas, .c is one C99 file, .py is a module that needs only "
        "NumPy, .onnx is for ONNX Runtime, and .md holds a single network's equations and weights. "
        "Each works in the table's own units and labels."
    )

    model: Any = shared.model()
    out: Path = shared.output(
        mark("A name ending in .xlsx, .c, .py, .onnx or .md."), default=REQUIRED
    )
    force: bool = shared.force()

    def run(self, monitor: Monitor) -> Result:
        from melonnet.export import export_model, is_export
        from melonnet.export.c.size import describe_size
        from melonnet.export.c.source import compiled_size

        check_output(self.out, self.inputs, self.force, is_export)
        export_model(model := open_model(self.model), self.out)
        monitor.wrote(tr("Wrote {file}.", file=self.out))
        is_c = self.out.suffix.lower() == ".c"
        return Printout(describe_size(compiled_size(model))) if is_c else Printout()
