"""What was assumed about a table's columns, in sentences that name the option to overrule it."""

from collections.abc import Iterator

from melonnet.messages import option, tr
from melonnet.text import prose, quoted
from melonnet.workflow.problem import Problem, Roles


def describe_roles(problem: Problem, stated: Roles) -> Iterator[str]:
    roles, random = problem.roles, option("split", "random")
    if problem.clock and stated.time is None:
        yield tr(
            "{name} is taken for when each row was observed, so the latest rows are held out. "
            "To overrule that, give {time} or {random}.",
            name=quoted(problem.clock.column),
            time=option("time"),
            random=random,
        )
    for name in roles.labels:
        yield _describe_labels(problem, name, is_stated=stated.group is not None)
    group = problem.source.group
    if group and group not in roles.labels and stated.group is None:
        yield tr(
            "{name} is taken to mark {count:,} groups of rows, so each is held out whole. "
            "To overrule that, give {group} or {random}.",
            name=quoted(group),
            count=roles.group_count,
            group=option("group"),
            random=random,
        )
    yield from (_describe_doubt(problem, name) for name in roles.doubtful)


def _describe_labels(problem: Problem, name: str, is_stated: bool) -> str:
    finding = tr(
        "{name} marks groups of rows that differ. A known value is predicted with the help of "
        "its own rows, and a new one without the column.",
        name=quoted(name),
    )
    if name in problem.roles.drifting:
        finding = tr(
            "{name} numbers groups of rows that differ, and drift. A known value is predicted with "
            "the help of its own rows, and a new one as if it came just after the last.",
            name=quoted(name),
        )
    if is_stated or problem.table.readings[name].kind != "number":
        return finding
    cure = tr(
        "Its numbers are read as labels; if they are amounts, give {random}.",
        random=option("split", "random"),
    )
    return prose([finding, cure])


def _describe_doubt(problem: Problem, name: str) -> str:
    why, keep = problem.source.left_out.get(name), option("keep", name)
    if why == "person":
        return tr(
            "{name} identifies people, so it is left out, though it would help to predict for "
            "those who are known. {keep} uses it, and stores its values in the model.",
            name=quoted(name),
            keep=keep,
        )
    if why:
        return tr(
            "{name} numbers the rows, so it is left out. It helps to predict, but perhaps only "
            "because the file was sorted. If it is a real cause, give {keep}.",
            name=quoted(name),
            keep=keep,
        )
    return tr(
        "{name} looks like a row number, but it helps to predict, so it is kept. If that is only "
        "because the file was sorted, give {drop}.",
        name=quoted(name),
        drop=option("drop", name),
    )
