"""melonnet compare"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

from melonnet.cli import options as o
from melonnet.cli.console import announcing_compilation, note, progress_bar, show, show_json
from melonnet.cli.outputs import check_page
from melonnet.messages import mark, tr
from melonnet.planning.settings import SETTINGS, Settings
from melonnet.workflow.commands import fit_options, spell_command
from melonnet.workflow.options import hidden_choices

if TYPE_CHECKING:
    from melonnet.pages.blocks import Block

_NETWORK: o.Bundle = get_args(o.Network)[1]
_CHOSEN = ("hidden_layer_sizes", "solver", "start")
_SHARED = {name: each for name, each in _NETWORK.options.items() if name not in _CHOSEN}
Shared = Annotated[Settings, o.Bundle(_NETWORK.build, _SHARED)]


@o.command(
    mark(
        "Try hidden sizes, solvers and starts on the same folds, and name the simplest that is as "
        "good as any.\n\n"
        "--hidden, --solver and --start may be repeated, and every combination is tried. The other "
        "options are as in fit, and hold for all."
    )
)
def compare(
    data: o.Data,
    *,
    target: o.Target,
    hidden: Annotated[
        list[str] | None,
        o.takes("SIZES", mark("Such as 4..12; 8; or 16,8 for two layers.")),
    ] = None,
    solver: Annotated[list[str] | None, o.takes("NAME", SETTINGS["solver"].option.help)] = None,
    start: Annotated[list[str] | None, o.takes("NAME", SETTINGS["start"].option.help)] = None,
    report: o.Report = None,
    json: o.Json = False,
    force: o.Force = False,
    task: o.Task = None,
    drop: o.Drop = None,
    keep: o.Keep = None,
    categorical: o.Categorical = None,
    group: o.Group = None,
    time: o.Time = None,
    settings: Shared,
    reading: o.Reading,
) -> None:
    from melonnet.pages.page import write_page
    from melonnet.pages.terminal import block_as_text
    from melonnet.report.studies import comparison as page
    from melonnet.studies.comparing.run import compare_choices
    from melonnet.workflow.fitting.study import read_problem, with_missing
    from melonnet.workflow.problem import Roles

    if report is not None:
        check_page(report, [data], force)
    sizes = [layers for text in hidden or () for layers in hidden_choices(text)]
    if len(sizes) == 1 and len(sizes[0]) > 1:
        note(tr("That is one network of several layers. To compare sizes, repeat --hidden."))
    roles = Roles(target, task, drop or (), keep or (), categorical or (), group, time)
    settings = with_missing(settings, reading)
    problem = read_problem(data, roles, settings, reading)
    note(*problem.notes)
    solver, start = ([name.lower() for name in names or ()] for names in (solver, start))
    with announcing_compilation(), progress_bar() as progress:
        result = compare_choices(
            problem, settings, hidden=sizes, solver=solver, start=start, progress=progress
        )
    note(*result.notes)

    columns = list(problem.table.frame.columns)
    options = fit_options(columns, roles, result.best.applied_to(settings), reading)
    command = spell_command("fit", data, options)
    if json:
        show_json(result.as_json() | {"command": command})
    else:
        blocks: list[Block] = [page.compared_on(result), page.choice_grid(result)]
        blocks += [*page.verdicts(result), page.tested_on(result), page.final_grid(result)]
        blocks.append(tr("To train the choice on all the rows:"))
        for line in "\n\n".join(map(block_as_text, blocks)).split("\n"):
            show(line)
        show(f"  {command}")
    if report is not None:
        notes = [*problem.notes, *result.notes]
        # A page is shared, and a path is private.
        command = spell_command("fit", Path(data).name, options)
        write_page(report, page.render_comparison(result, problem.table.name, command, notes))
        note(tr("Wrote the report to {file}.", file=report))
