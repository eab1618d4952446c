"""The command `sample`."""

from dataclasses import dataclass
from pathlib import Path

from melonnet.commands.base import shared
from melonnet.commands.base.monitor import Monitor
from melonnet.commands.base.outputs import check_output
from melonnet.commands.base.request import Request
from melonnet.commands.base.result import Result
from melonnet.commands.fit import Fit
from melonnet.files import replacing
from melonnet.messages import mark, tr
from melonnet.pages.blocks import Block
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
        return SampleResult(Fit(data=path, target=(SAMPLES[self.name],)), *table.shape)


class SampleResult(Result):
    def __init__(self, next_step: Fit, rows: int, columns: int) -> None:
        self._facts = {"file": next_step.data, "rows": rows, "columns": columns}
        self.remarks = [tr("Next: {command}", command=next_step.command_line())]

    def blocks(self) -> list[Block]:
        return [tr("Wrote {file}: {rows:,} rows, {columns} columns.", **self._facts)]
