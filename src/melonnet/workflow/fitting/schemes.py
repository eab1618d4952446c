"""The ways in which new rows could differ from a table's, each of which gets a score."""

from dataclasses import replace

from melonnet.evaluation.scheme import ScoringScheme
from melonnet.roles.table import dates_that_help
from melonnet.roles.times import runs_like_a_log
from melonnet.workflow.problem import Problem


def scoring_schemes(problem: Problem, split: str) -> list[ScoringScheme]:
    """Return a scheme for each kind of new row, the leading one first."""
    roles, leading, time = problem.roles, problem.source.group, problem.source.time
    group = leading or next(iter(roles.labels), None)
    counter = next((name for name in roles.doubtful if name in problem.readings), None)
    random = ScoringScheme("random", group=group, time=time, counter=counter)

    def of_new(name: str) -> ScoringScheme:
        return replace(random, kind="groups", group=name, drifts=name in roles.drifting)

    schemes = [of_new(leading)] if leading else []
    if split == "ordered":
        schemes.insert(0, replace(random, kind="later" if time else "last"))
    elif time:
        schemes.append(replace(random, kind="later"))
    schemes.append(random)
    other_dates = dates_that_help(problem.data.X, problem.data.y, problem.classify)
    if split == "auto" and not time and (date := next(other_dates, None)):
        schemes.append(replace(random, kind="later", time=date))
    elif split == "auto" and not (group or time):
        ranks = problem.data.y.groupby(list(problem.data.y), dropna=False).ngroup().to_numpy()
        schemes += [replace(random, kind="last")] * runs_like_a_log(problem.data.X, ranks)
    return schemes + [of_new(name) for name in roles.labels if name != leading]


def alternative_scheme(problem: Problem, name: str, leading: ScoringScheme) -> ScoringScheme:
    """Return the scheme that shows what reversing the role of a doubtful column would change."""
    if name in problem.readings:
        return replace(leading, counter=None, alternative=("drop", name))
    if problem.source.left_out[name] == "person":  # which helps only for those who are known
        return replace(leading, kind="random", group=name, alternative=("keep", name))
    return replace(leading, counter=name, alternative=("keep", name))
