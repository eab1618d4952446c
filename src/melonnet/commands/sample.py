"""The command `sample`."""

from dataclasses import dataclass
from pathlib import Path

from melonnet.commands.base import shared
from melonnet.commands.base.monitor import Monitor
from melonnet.commands.base.outputs import check_output
from melonnet.commands.base.request import Request
from melonnet.commands.base.result import Printout, Result
from melonnet.commands.fit import Fit
from melonnet.files import replacing
from melonnet.messages import mark, tr
from melonnet.workflow.samples import SAMPLES, load_sample


@dataclass(frozen=True, kw_only=True, eq=False)
class Sample(Request):
    command = "sample"
    help = mark("Write a table that scikit-learn ships to NAME.csv.")
    compiles = False

    name: str = shared.argument(", ".join(SAMPLES), metavar="NAME", is_input=False)
    force: bool = shared.force()

    def run(self, monitor: Monitor) -> Result:
        table = load_sample(self.name)
        path, content = Path(f"{self.name}.csv"), table.to_csv(index=False).encode()
        check_output(path, (), self.force, lambda old: old.read_bytes() == content)
        with replacing(path) as draft:
            draft.write_bytes(content)
        (rows, columns), fit = table.shape, Fit(data=path, target=(SAMPLES[self.name],))
        wrote = tr(
            "Wrote {file}: {rows:,} rows, {columns} columns.", file=path, rows=rows, columns=columns
        )
        return Printout(wrote, remarks=[tr("Next: {command}", command=fit.command_line())])
