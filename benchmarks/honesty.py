"""What `fit` tells a user to expect, beside what its model does on fresh rows.

    python benchmarks/honesty.py [--families WORD...] [--seeds 5] [--results FILE]

Each family of `honesty_tables.py` is fitted under a true, a meaningless and a misleading heading.
With --results, finished families are kept in that file and aren't run again.
docs/scores.md gives the criteria.
"""

import argparse
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from honesty_tables import FAMILIES

from melonnet.evaluation.outlook import expectations
from melonnet.planning.settings import Settings
from melonnet.tables.options import ReadOptions
from melonnet.tables.read import open_table
from melonnet.workflow.fitting.schemes import scoring_schemes
from melonnet.workflow.fitting.study import read_problem, study
from melonnet.workflow.new_rows import known_readings
from melonnet.workflow.predicting import Predictor
from melonnet.workflow.problem import Roles

MAX_FLATTERY, MIN_COVERED, MAX_HEADING_COST = 0.1, 0.8, 0.05


def run_family(name, seeds, folder):
    family = FAMILIES[name]
    for seed in range(seeds):
        table, fresh = family.make(np.random.default_rng(seed))
        settings = Settings(random_state=seed, n_jobs=1, **dict(family.settings))
        results = {}
        headings = {"true": family.true, "meaningless": "qzx", "misleading": family.misleading}
        for style, heading in headings.items():
            path = written(table, heading, folder)
            targets = [column for column in ("y", "y2") if column in table]
            problem = read_problem(path, Roles(targets), settings, ReadOptions())
            # Training never sees a heading, so the same decisions give the same model.
            if (key := decisions(problem, heading)) not in results:
                results[key] = list(compare(study(settings, problem), fresh, heading, folder))
            for row in results[key]:
                yield {"family": name, "seed": seed, "heading": style, **row}


def written(table, heading, folder):
    table.rename(columns={"k": heading}).to_csv(folder / "table.csv", index=False)
    return str(folder / "table.csv")


def decisions(problem, heading):
    schemes = scoring_schemes(problem, "auto")
    return repr((problem.readings, problem.roles, schemes)).replace(repr(heading), "k")


def compare(result, fresh, heading, folder):
    """Yield, for each kind of fresh row, the score that was printed for it and the real one."""
    model, printed = result.model, expectations(result.assessment)
    for kind, rows in fresh.items():
        table = open_table(written(rows, heading, folder), ReadOptions(), known_readings(model))
        is_regression = model.target.task == "regression"
        (found,) = Predictor(model, 0.9 if is_regression else None).annotate([table])
        scores, covered = [], []
        for target in model.target.names:
            y, predicted = rows[target].to_numpy(), found[f"predicted_{target}"].to_numpy()
            if is_regression:
                scores.append(1 - np.mean((y - predicted) ** 2) / y.var())
                covered.append((found[f"lower_{target}"] <= y) & (y <= found[f"upper_{target}"]))
            else:
                scores.append(np.mean(y == predicted))
        yield {
            "rows": kind,
            "printed": printed_for(kind, printed, heading),
            "fresh": np.mean(scores),
            "covered": np.mean(covered) if covered else np.nan,
            "flagged": np.mean(found["warning"] != ""),
        }


def printed_for(kind, printed, heading):
    """Return the score shown for that kind of row or, if there is none, the leading one."""
    column = {"new": heading, "new product": "product"}.get(kind)
    split = "groups" if column else "later" if kind == "later" else "random"
    for each in printed:
        scheme = each.assessment.scheme
        if scheme.kind == split and column in (None, scheme.column) and not scheme.alternative:
            return each.score
    return printed[0].score


def summarise(results):
    # An R² far below zero says only that nothing is explained, and would swamp an average.
    results = results.assign(printed=results.printed.clip(0), fresh=results.fresh.clip(0))
    means = results.drop(columns="seed").groupby(["family", "rows", "heading"], sort=False).mean()
    means["flattery"] = means.printed - means.fresh
    by_kind = means.groupby(["family", "rows"], sort=False)
    worst = means.xs("true", level="heading")[["printed", "fresh"]].assign(
        flattery=by_kind.flattery.max(),
        covered=by_kind.covered.min(),
        flagged=by_kind.flagged.min(),
        heading_cost=by_kind.fresh.max() - by_kind.fresh.min(),
    )
    worst["verdict"] = [verdict(*key, row) for key, row in worst.iterrows()]
    print("Scores are under the true heading. The other columns are for the worst heading.")
    print(worst.round(2).to_string())
    failed = worst[worst.verdict.str.startswith("FAILS")].index.unique("family")
    print(f"\n{results.family.nunique() - len(failed)} of {results.family.nunique()} families pass")


def verdict(family, kind, row):
    if kind == "unlike":
        return "" if row.flagged >= MIN_COVERED else "FAILS: not flagged"
    faults = {
        "flatters": row.flattery > MAX_FLATTERY,
        "covers too few": row.covered < MIN_COVERED,
        "the heading costs": row.heading_cost > MAX_HEADING_COST,
    }
    found = ", ".join(fault for fault, is_found in faults.items() if is_found)
    exception = FAMILIES[family].exception
    is_excused = exception and found == "the heading costs"
    return found and f"{exception if is_excused else 'FAILS'}: {found}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--families", nargs="+", default=[""], metavar="WORD")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--results", type=Path)
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    names = [name for name in FAMILIES if any(word in name for word in options.families)]
    saved = options.results
    results = pd.read_csv(saved) if saved and saved.exists() else pd.DataFrame()
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            if name not in set(results.get("family", ())):
                rows = pd.DataFrame(run_family(name, options.seeds, Path(folder)))
                results = pd.concat([results, rows], ignore_index=True)
                if saved:
                    results.to_csv(saved, index=False)
    summarise(results[results.family.isin(names)])


if __name__ == "__main__":
    main()
