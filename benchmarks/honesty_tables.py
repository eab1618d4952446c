"""The families of generated tables that `honesty.py` fits.

A family takes a random generator, and returns a training table and fresh tables by kind of row:

    same      more rows from the same source; their labels, if any, are known
    new       rows with new labels
    later     rows after the last date
    unlike    rows unlike any in training, which need only be flagged

The target is `y`. The column `k` is the one that is given other headings.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1

FRESH = 600
CITIES = ["金华", "苏州", "郑州", "徐州", "唐山", "黄山", "江门", "丽水", "南京", "宁波"]
GIVEN = "Olivia Ingrid Mateo Priya Kofi Yuki Lars Amara Tomas Noor Felix Zara Hugo Leila Omar"
FAMILY = "Hartmann Okafor Lindqvist Rossi Nakamura Dubois Petrov Silva Novak Haddad Kowalski Berg"


class Family(NamedTuple):
    make: Callable
    true: str  # heading of the column `k`
    misleading: str
    settings: tuple = ()
    exception: str = ""  # why a heading may cost accuracy


def numbers(rng, rows, columns=3):
    return pd.DataFrame(rng.normal(size=(rows, columns)).round(3)).add_prefix("x")


def signal(X):
    return X.x0 + 0.5 * X.x1**2 - 0.5 * X.x2


def plain(draw, rows=150):
    """Make a family from `draw(rng, rows)`."""
    return lambda rng: (draw(rng, rows), {"same": draw(rng, FRESH)})


def labelled(
    rng, groups, each, label="g{}".format, own=1.5, steady=0, slopes=0.0, noise=0.2,
    classify=False, drift=0.0, uneven=False,
):  # fmt: skip
    """Rows in groups, each of which has an effect of size `own` and `steady` measurements."""
    total = groups + FRESH // 2
    effects = own * rng.normal(size=total) + drift * np.arange(total).clip(0, groups) / groups
    traits, gains = rng.normal(size=(total, steady)), slopes * rng.normal(size=total)

    def draw(who):
        X = numbers(rng, len(who))
        y = signal(X) + effects[who] + gains[who] * X.x0 + noise * rng.normal(size=len(who))
        for j in range(steady):
            X[f"s{j}"] = (traits[who, j] + 0.02 * rng.normal(size=len(who))).round(3)
        return X.assign(k=list(map(label, who)), y=np.where(y > 0.5, "a", "b") if classify else y)

    who = np.repeat(np.arange(groups), each)
    if uneven:
        weights = 1 / np.arange(3, groups + 3)
        who = rng.choice(groups, groups * each, p=weights / weights.sum())
    new = rng.integers(groups, total, FRESH)
    return draw(who), {"same": draw(rng.choice(who, FRESH)), "new": draw(new)}


def cities(rng):
    return labelled(rng, 10, 4, lambda at: CITIES[at] if at < 10 else f"新城{at}")


def surgeons(rng):
    names = [f"{a} {b}" for a in GIVEN.split() for b in FAMILY.split()]
    names = rng.permutation(names).tolist()
    return labelled(rng, 30, 3, lambda at: names[at] if at < 30 else f"Another {names[at % 30]}")


def sparse_codes(rng):
    codes = rng.choice(90_000, 1000, replace=False) + 10_000
    return labelled(rng, 30, 6, codes.__getitem__, steady=3)


def crossed(rng):
    stores, products = rng.normal(size=(2, 400))

    def draw(rows, store, product):
        X, a, b = numbers(rng, rows), rng.integers(*store, rows), rng.integers(*product, rows)
        y = X.x0 + 1.5 * stores[a] + products[b] + 0.2 * rng.normal(size=rows)
        return X.assign(k=[f"s{n}" for n in a], product=[f"p{n}" for n in b], y=y)

    old, new = (0, 20), (20, 400)
    return draw(240, old, old), {
        "same": draw(FRESH, old, old),
        "new": draw(FRESH, new, old),
        "new product": draw(FRESH, old, new),
    }


def measured(rng, rows, shape):
    X, k = numbers(rng, rows), rng.integers(20, 60, rows)
    return X.assign(k=k, y=shape((k - 40) / 10) + 0.3 * X.x0 + 0.2 * rng.normal(size=rows))


def replicated(rng, effect=1.0):
    def draw(conditions, copies):
        X = pd.DataFrame(rng.integers(10, 99, (conditions, 3)), columns=["k", "x0", "x1"])
        X = X.loc[X.index.repeat(copies)]
        mean = np.sin(X.k / 15) + (X.x0 - 55) * (X.x1 - 55) / 700
        return X.assign(y=effect * mean + 0.2 * rng.normal(size=len(X)))

    return draw(30, 3), {"same": draw(FRESH, 1)}


def counted(rng, sort=False, classify=False, cause=0.0, misplaced=False):
    def draw(k):
        X = numbers(rng, len(k))
        y = (0 if classify else signal(X)) + cause * k / 60 + 0.3 * rng.normal(size=len(k))
        return X.assign(k=k, y=np.where(y > 0, "a", "b") if classify else y)

    table = draw(np.arange(1, 61))
    if sort:
        table = table.sort_values("y").assign(k=np.arange(1, 61))
    if misplaced:
        table = table.iloc[np.r_[1:20, 0, 20:60]]
    return table, {"same": draw(rng.integers(1, 61, FRESH))}


def total_loss(rng, rows):
    X = numbers(rng, rows).rename(columns={"x0": "k"})
    return X.assign(y=np.where(X.k < -1, -100, 5 + 3 * X.x1 + rng.normal(size=rows)))


def flat_price(rng, rows):
    X, tier = numbers(rng, rows), rng.choice(["basic", "plus", "pro"], rows)
    return X.assign(k=tier, y=np.where(tier == "pro", 99, 10 + X.x0 + 0.3 * rng.normal(size=rows)))


def coded_target(rng):
    def draw(rows):
        X = numbers(rng, rows)
        return X.assign(k=X.x0 / 2 + 1, y=signal(X) + 0.3 * rng.normal(size=rows))

    table = draw(150)
    return table.assign(y=table.y.mask(rng.random(150) < 0.08, 9999)), {"same": draw(FRESH)}


def elements(rng, rows):
    X, k = numbers(rng, rows), rng.choice(["Na", "K", "Li", ""], rows)
    effects = pd.Series(k).map({"Na": 2, "K": -1, "Li": 0, "": -2})
    return X.assign(k=k, y=effects + X.x0 + 0.2 * rng.normal(size=rows))


def half_measured(rng):
    def draw(rows):
        X = numbers(rng, rows)
        noise = 0.2 * rng.normal(size=(2, rows))
        return X.assign(k=rng.normal(size=rows), y=signal(X) + noise[0], y2=X.x1 - X.x2 + noise[1])

    table, is_first = draw(200), rng.random(200) < 0.5
    table = table.assign(y=table.y.where(is_first), y2=table.y2.mask(is_first))
    return table, {"same": draw(FRESH)}


def beyond_the_range(rng):
    def draw(rows, low, high):
        k, x = rng.uniform(low, high, rows), rng.uniform(-1, 1, rows)
        return pd.DataFrame({"k": k, "x": x, "y": np.sin(3 * k) + x + 0.1 * rng.normal(size=rows)})

    return draw(150, -1, 1), {"same": draw(FRESH, -1, 1), "unlike": draw(FRESH, 1.2, 1.9)}


def unusual_mix(rng):
    def draw(rows, sign):
        x = rng.uniform(0.4, 1, rows) * rng.choice([-1, 1], rows)
        k = sign * x + 0.05 * rng.normal(size=rows)
        return pd.DataFrame({"k": k, "x": x, "y": k * x + x + 0.1 * rng.normal(size=rows)})

    return draw(150, 1), {"same": draw(FRESH, 1), "unlike": draw(FRESH, -1)}


def dated(rng, walk=1.0):
    X = numbers(rng, 240).assign(k=pd.date_range("2022-01-01", periods=240))
    table = X.assign(y=X.x0 + 0.3 * rng.normal(size=240) + walk * rng.normal(size=240).cumsum())
    return table[:200], {"later": table[200:]}


def panel(rng):
    days, levels = pd.date_range("2022-01-01", periods=50), 2 * rng.normal(size=200)

    def draw(shops, days):
        shop, day = np.repeat(shops, len(days)), np.tile(days, len(shops))
        X = numbers(rng, len(shop)).assign(date=day, k=[f"shop {n}" for n in shop])
        return X.assign(y=X.x0 + levels[shop] + 0.3 * rng.normal(size=len(shop)))

    old, new = np.arange(8), np.arange(8, 200)
    return draw(old, days[:40]), {"later": draw(old, days[40:]), "new": draw(new, days[:40:13])}


def product(rng, rows):
    X = pd.DataFrame(rng.uniform(1, 3, (rows, 3)).round(2), columns=["k", "x0", "x1"])
    return X.assign(y=X.prod(axis=1))


def friedman(rng, rows):
    X, y = make_friedman1(rows, 5, noise=1, random_state=rng.integers(2**31))
    return pd.DataFrame(X).add_prefix("x").rename(columns={"x0": "k"}).assign(y=y)


def copied(rng):
    def draw(rows):
        X = numbers(rng, rows, 6).rename(columns={"x5": "k"})
        return X.assign(y=np.where(X.x0 + rng.normal(size=rows) > 0, "a", "b"))

    return pd.concat([draw(60)] * 3), {"same": draw(FRESH)}


def groups_of(*sizes, **traits):
    return lambda rng: labelled(rng, *sizes, **traits)


PEOPLE, COUNTER = "people", "a counter that may be the cause"
FAMILIES = {
    "athletes": Family(groups_of(30, 6, steady=4), "athlete", "colour"),
    "numbered athletes": Family(groups_of(30, 6, int, steady=4), "bib", "dose"),
    "athletes with long codes": Family(sparse_codes, "licence", "income"),
    "athletes with no effect": Family(groups_of(30, 6, own=0, steady=4), "athlete", "batch_id"),
    "athletes' classes": Family(groups_of(40, 5, steady=4, classify=True), "athlete", "type"),
    "patients": Family(groups_of(30, 6, steady=4), "patient", "colour", exception=PEOPLE),
    "species": Family(groups_of(6, 40), "animal", "specimen"),
    "stores": Family(groups_of(20, 10), "store", "session_id"),
    "alloys": Family(groups_of(12, 15, "alloy {}".format), "name", "sample"),
    "cities": Family(cities, "城市", "批次"),
    "surgeons": Family(surgeons, "surgeon", "site", exception=PEOPLE),
    "own slopes": Family(groups_of(12, 15, own=0, slopes=2.0), "machine", "level"),
    "small, precise effects": Family(groups_of(25, 6, own=0.3, noise=0.05), "mould", "grade"),
    "many pairs": Family(groups_of(100, 2), "litter", "class"),
    "uneven groups": Family(groups_of(60, 4, uneven=True), "supplier", "status"),
    "drifting batches": Family(groups_of(30, 6, int, drift=5.0), "batch", "pressure"),
    "crossed labels": Family(crossed, "store", "kind"),
    "shops by day": Family(panel, "shop", "method"),
    "a straight measurement": Family(
        plain(partial(measured, shape=lambda z: z)), "Age of patient", "cell number"
    ),
    "a wavy measurement": Family(
        plain(partial(measured, shape=lambda z: np.sin(3 * z))), "income per person", "lot_id"
    ),
    "replicated conditions": Family(replicated, "temperature", "batch"),
    "replicated noise": Family(partial(replicated, effect=0), "temperature", "batch"),
    "copied rows": Family(copied, "height", "sample"),
    "an idle counter": Family(partial(counted, misplaced=True), "Runs", "speed"),
    "a counter in sorted classes": Family(
        partial(counted, sort=True, classify=True), "Patient No", "speed"
    ),
    "a counter in sorted numbers": Family(
        partial(counted, sort=True), "No", "speed", exception=COUNTER
    ),
    "a counter as the cause": Family(partial(counted, cause=5), "dose", "order", exception=COUNTER),
    "total losses": Family(plain(total_loss), "cover", "code"),
    "a flat price": Family(plain(flat_price), "tier", "missing"),
    "a coded target": Family(coded_target, "depth", "id"),
    "elements": Family(plain(elements), "cation", "answer"),
    "half-measured targets": Family(half_measured, "depth", "id"),
    "beyond the range": Family(beyond_the_range, "angle", "index"),
    "an unusual mix": Family(unusual_mix, "width", "index"),
    "a random walk": Family(dated, "date", "due"),
    "dates with no effect": Family(partial(dated, walk=0), "date", "due"),
    "a product": Family(plain(product, 100), "length", "total"),
    "Friedman by lm": Family(plain(friedman, 200), "angle", "id", (("solver", "lm"),)),
    "Friedman by bayes": Family(plain(friedman, 60), "angle", "id", (("solver", "bayes"),)),
}
