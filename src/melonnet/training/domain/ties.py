"""Finding the sums and products of numeric columns that hardly vary from row to row."""

from collections.abc import Iterator

import numpy as np

from melonnet.arrays import Array
from melonnet.model.domain import Tie

# The variance of a total, as a share of what it would be if its parts were independent.
_CONSTANT, _STEADY = 0.005, 0.2
_STEADY_SPREAD = 0.05  # of the total itself
_UNEXPLAINED = 5e-4  # the share of a column's variance that a formula may leave to rounding
_MOST_TERMS, _MOST_FORMULAS = 8, 12
_SPARE_ROWS = 8  # beyond one for each column, or a formula could fit by chance
_MISTYPED = 0.03  # the share of rows that may break a tie
_FAR = 10  # times the usual distance from the median, for a row to count as mistyped
_EXPECTED_ABOVE = 12  # rows that independent columns would put above an upper limit
_SMALL_PART = 0.1  # of the widest part's spread: a narrower one only rides on that one's limit
_SHARP = 0.4  # a limit's top tenth of rows spans at most this share of the next four tenths


def find_ties(values: Array, names: Array) -> tuple[Tie, ...]:
    """Find mixtures, columns that are worked out from others, and totals with an upper limit."""
    values = values[~np.isnan(values).any(axis=1)]
    if len(values) < 5:
        return ()
    varies = (values.std(axis=0) > 1e-100) & (np.abs(values).max(axis=0) < 1e100)
    values, names = values[:, varies], names[varies]
    is_part = values.min(axis=0) >= -1e-12 * values.max(axis=0)
    ties = list(_mixtures(values[:, is_part], names[is_part]))

    # One part of an exact mixture follows from the rest, and needn't be found again.
    is_open = ~np.isin(names, [tie.columns[-1] for tie in ties if tie.least == tie.most])
    for logarithmic in (False, True):
        tried = is_open & (values.min(axis=0) > 0) if logarithmic else is_open
        formulas = _formulas(values[:, tried], names[tried], logarithmic)
        is_open = is_open & ~np.isin(names, [tie.columns[-1] for tie in formulas])
        ties += [tie for tie in formulas if tie.columns not in [each.columns for each in ties]]
    for steady in [tie for tie in ties if tie.is_mixture and tie.least < tie.most]:
        is_in = np.isin(names, steady.columns)
        ties += _subtotal_limits(values[:, is_in], names[is_in])
    is_part &= ~np.isin(names, [name for tie in ties for name in tie.columns])
    return (*ties, *_upper_limits(values[:, is_part], names[is_part]))


def _covariances(values: Array) -> Iterator[Array]:
    """Yield the covariance of all rows, and then that without the most unusual ones."""
    for _ in range(2):
        centred = values - values.mean(axis=0)
        yield (covariance := centred.T @ centred / len(values))
        distances = ((centred @ _precision(covariance)) * centred).sum(axis=1)
        values = values[distances.argsort()[: -_allowed_mistakes(len(values))]]


def _precision(covariance: Array) -> Array:
    spreads = np.sqrt(covariance.diagonal()).clip(1e-100)
    scales = np.outer(spreads, spreads)
    return np.asarray(np.linalg.inv(covariance / scales + 1e-9 * np.eye(len(scales))) / scales)


def _allowed_mistakes(rows: int) -> int:
    return 1 + int(_MISTYPED * rows)


def _inliers(totals: Array) -> Array:
    """Return which totals aren't among a few that lie far from the rest."""
    if len(totals) < 10:
        return np.ones(len(totals), bool)
    distances = np.abs(totals - np.median(totals))
    usual = np.sort(distances)[-1 - _allowed_mistakes(len(totals))]
    return np.asarray(distances <= _FAR * usual + 1e-9 * np.abs(totals).max())


def _mixtures(values: Array, names: Array) -> Iterator[Tie]:
    """Yield sets of columns, with none in two, in which more of one means less of the others."""
    if not 2 <= len(names) <= len(values) - 3:
        return
    found = []
    for covariance in _covariances(values):
        # Regressed on the rest, a part of a mixture has a coefficient near −1 for each other part.
        precision = _precision(covariance)
        guesses = np.abs(precision / precision.diagonal()[:, None] - 1.5) < 1.2
        for guess in np.unique(guesses[guesses.sum(axis=1) > 1], axis=0):
            share, parts = _steadiest(covariance, guess)
            if share < _STEADY:
                rows = values[_inliers(values @ parts)][:, parts]
                share = rows.sum(axis=1).var() / (rows.var(axis=0).sum() + 1e-300)
                found.append((round(share, 9), -len(rows), parts, rows.sum(axis=1)))
    taken = np.zeros(len(names), bool)
    for share, _, parts, totals in sorted(found, key=lambda each: each[:2]):
        # A few rows can look steady by chance.
        is_steady = share < _STEADY and parts.sum() > 2 and len(values) >= 10 * len(names)
        if (taken & parts).any() or not totals.std() < _STEADY_SPREAD * totals.mean():
            continue
        if share < _CONSTANT or is_steady:
            ends = [_roundest(totals)] * 2 if share < _CONSTANT else [totals.min(), totals.max()]
            taken |= parts
            yield Tie(tuple(names[parts]), (1.0,) * parts.sum(), _tidy(ends[0]), _tidy(ends[1]))


def _roundest(totals: Array) -> float:
    """Return the number with the fewest digits among the middle of the totals."""
    low, median, high = np.quantile(totals, [0.1, 0.5, 0.9])
    rounded = (float(f"{median:.{digits}g}") for digits in range(1, 12))
    return next((each for each in rounded if low <= each <= high), median)


def _steadiest(covariance: Array, parts: Array) -> tuple[float, Array]:
    """Return the steadiest set that single changes lead to, after its share of the variance."""
    variances = covariance.diagonal()
    for _ in range(2 * len(parts)):
        sets = np.vstack([parts, parts ^ np.eye(len(parts), dtype=bool)])
        shares = ((sets @ covariance) * sets).sum(axis=1) / (sets @ variances + 1e-300)
        costs = (shares.clip(0) + 1e-13) * 1.05 ** sets.sum(axis=1)  # a part must earn its place
        best = np.where(sets.sum(axis=1) > 1, costs, np.inf).argmin()
        share, parts = shares[best], sets[best]
        if not best or share > 0.7:
            break
    return float(share), parts


def _formulas(values: Array, names: Array, logarithmic: bool) -> list[Tie]:
    """Return a tie for each column that is a linear function of a few before it."""
    if not 2 <= len(names) <= len(values) - _SPARE_ROWS:
        return []
    values, found = np.log(values) if logarithmic else values, {}
    for covariance in _covariances(values):
        for terms, coefficients in _regressions(covariance):
            if terms[-1] not in found and (fit := _fitted(values[:, terms], coefficients)):
                least, most = map(_tidy, np.exp(fit[1]) if logarithmic else fit[1])
                found[terms[-1]] = Tie(tuple(names[terms]), fit[0], least, most, logarithmic)
    # Many such columns are a spectrum or the like, whose shape a few formulas wouldn't keep.
    return list(found.values()) if len(found) <= _MOST_FORMULAS else []


def _regressions(covariance: Array) -> Iterator[tuple[Array, Array]]:
    """Yield the columns and coefficients of each sum with almost no variance, by elimination."""
    spreads = np.sqrt(covariance.diagonal()).clip(1e-100)
    correlation = covariance / np.outer(spreads, spreads)
    residual, basis = correlation.copy(), []
    for at in np.flatnonzero(spreads > 1e-100):
        if residual[at, at] > _UNEXPLAINED:
            residual -= np.outer(residual[at], residual[at]) / residual[at, at]
            basis.append(at)
            continue
        inverse = np.linalg.inv(correlation[np.ix_(basis, basis)])
        gains = (inverse @ correlation[basis, at]) ** 2 / inverse.diagonal()
        terms = np.compress(gains > max(residual[at, at], 1e-10), basis)
        if 0 < len(terms) < _MOST_TERMS:
            slopes = np.linalg.solve(covariance[np.ix_(terms, terms)], covariance[terms, at])
            yield np.append(terms, at), np.append(slopes, -1)


def _fitted(values: Array, coefficients: Array) -> tuple[tuple[float, ...], Array] | None:
    """Return the coefficients in the fewest digits that fit, and their sum's narrow range."""
    values = values[_inliers(values @ coefficients)]
    terms = values * coefficients
    spread = terms.sum(axis=1).std()
    # Any few different rows lie on some plane, as do the rows where a rare flag is off.
    is_trivial = len(np.unique(values, axis=0)) <= len(coefficients) > 2
    if is_trivial or not spread**2 < _UNEXPLAINED * terms[:, -1].var():
        return None
    # A few huge values in two columns make them look tied, whatever the other rows hold.
    left, whole = (np.ptp(np.quantile(x, [0.1, 0.9])) for x in (terms.sum(axis=1), terms[:, -1]))
    if left**2 > _UNEXPLAINED * whole**2 > 0:
        return None
    noise = 1e-11 * np.abs(terms).max()
    for digits in (1, 2, 3, 4, 6, 15):
        rounded = tuple(float(f"{each:.{digits}g}") for each in coefficients)
        if (totals := values @ rounded).std() <= 1.5 * spread + noise:
            break
    if np.ptp(totals) > 10 * noise:
        return rounded, np.array([totals.min(), totals.max()])
    return rounded, np.full(2, totals.mean() if abs(totals.mean()) > noise else 0.0)


def _upper_limits(values: Array, names: Array) -> Iterator[Tie]:
    """Yield a set of columns whose total stops sharply, far below where chance would take it."""
    for parts in _limited_sets(values)[:1]:
        median, high, most = np.quantile(values @ parts, [0.5, 0.9, 1])
        if most - high < _SHARP * (high - median):
            yield _upper_limit(values[:, parts], names[parts])
            yield from _upper_limits(values[:, ~parts], names[~parts])


def _subtotal_limits(values: Array, names: Array) -> Iterator[Tie]:
    """Yield the limits on a mixture's parts that stand in for one another, however blunt."""
    for parts in _limited_sets(values):
        if parts.sum() < len(names) - 1:  # a larger set is held by the total and the ranges
            yield _upper_limit(values[:, parts], names[parts])


def _upper_limit(values: Array, names: Array) -> Tie:
    return Tie(tuple(names), (1.0,) * len(names), -np.inf, _tidy(values.sum(axis=1).max()))


def _limited_sets(values: Array) -> list[Array]:
    """Return masks of columns whose greatest total would often be passed, were they independent.

    The set with most evidence is first.
    """
    if values.shape[1] < 2 or len(values) < 2 * _EXPECTED_ABOVE:
        return []
    shuffled = np.random.default_rng(0).permuted(values[np.arange(1000) % len(values)], axis=0)
    covariance = np.cov(values, rowvar=False)
    spreads = np.sqrt(covariance.diagonal()).clip(1e-100)
    single = np.eye(len(spreads), dtype=bool)
    pairs = np.argsort(covariance / np.outer(spreads, spreads), axis=None)[:6:2]
    found = {}
    for pair in pairs:  # the most opposed, each grown by the column that adds most evidence
        parts, expected = single[list(divmod(pair, len(spreads)))].any(axis=0), 0.0
        for _ in range(_MOST_TERMS):
            sets = np.vstack([parts, parts ^ single])
            widest = (sets * spreads).max(axis=1, keepdims=True)
            sets = sets[
                (sets.sum(axis=1) > 1) & ~(sets & (spreads < _SMALL_PART * widest)).any(axis=1)
            ]
            if not len(sets):
                break
            limits = (values @ sets.T).max(axis=0)
            above = (shuffled @ sets.T > limits * (1 + 1e-9)).mean(axis=0) * len(values)
            parts, expected = sets[best := above.argmax()], above.max()
            if not best:
                break
        if expected >= _EXPECTED_ABOVE:
            found[parts.tobytes()] = expected, parts
    return [np.asarray(parts) for _, parts in sorted(found.values(), key=lambda each: -each[0])]


def _tidy(number: float) -> float:
    return float(f"{number:.12g}")
