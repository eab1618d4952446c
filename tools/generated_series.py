"""Random series, on which the forecasting network is pretrained. No real series is used.

Each is a sum of the parts that structural time-series models have, with sizes drawn over wide
ranges, and is then bent to look like amounts, counts or signed measurements. Arrays are
(steps, series) until `generate` returns.
"""

import numpy as np

# A season's length, its share of the series, and the shortest and longest history.
PERIODS = [
    (1, 0.19, 3, 60),
    (1, 0.11, 20, 300),
    (4, 0.14, 5, 140),
    (12, 0.26, 6, 340),
    (7, 0.10, 8, 300),
    (24, 0.04, 30, 400),
    (52.18, 0.08, 6, 420),
    (168, 0.015, 300, 1000),
    (None, 0.065, 10, 300),  # any other
]
SHORT_STEPS = (7, 24, 168)  # the seasons of days and hours


class Draws:
    """Random parameters, one for each series, and random paths."""

    def __init__(self, rng, steps, count):
        self.rng, self.shape, self.count = rng, (steps, count), count

    def chance(self, probability):
        return self.rng.random(self.count) < probability

    def uniform(self, low, high):
        return self.rng.uniform(low, high, self.count).astype(np.float32)

    def log_uniform(self, low, high):
        return np.exp(self.uniform(np.log(low), np.log(high)))

    def normal(self, mean, sd):
        return self.rng.normal(mean, sd, self.count).astype(np.float32)

    def log_normal(self, median, sd):
        return median * np.exp(self.normal(0, sd))

    def noise(self):
        return self.rng.standard_normal(self.shape, np.float32)

    def heavy_noise(self):
        """Return noise of about unit variance, with tails from normal to heavy."""
        z, weight = self.noise(), self.uniform(0, 0.45) ** 2
        return z * (1 + weight * z * z) / (1 + 3 * weight)

    def events(self, rate):
        """Return paths that are zero but for rare values, whose signs lean one way in each."""
        paths = np.zeros(self.shape, np.float32)
        step, series = np.nonzero(self.rng.random(self.shape, np.float32) < rate)
        signs = np.where(self.rng.random(len(step)) < self.uniform(-0.3, 1.3)[series], 1, -1)
        paths[step, series] = signs * self.rng.lognormal(0, 0.7, len(step))
        return paths

    def wander(self, time_constant):
        """Return stationary first-order autoregressions of unit variance."""
        kept = np.exp(-1 / time_constant)
        shocks = self.heavy_noise()
        shocks[1:] *= np.sqrt(1 - kept**2)
        return accumulate(shocks, kept)


def accumulate(shocks, kept):
    """Return x, where x[t] = kept·x[t − 1] + shocks[t], in place of the shocks."""
    for step in range(1, len(shocks)):
        shocks[step] += kept * shocks[step - 1]
    return shocks


def choose_period(rng):
    """Return a season's length, and the shortest and longest history to go with it."""
    period, _, shortest, longest = PERIODS[rng.choice(len(PERIODS), p=[p[1] for p in PERIODS])]
    return period or round(np.exp(rng.uniform(np.log(2), np.log(60)))), shortest, longest


def generate(rng, period, steps, count, is_yearly):
    """Return (count, steps) values. Yearly series have more trend, and less noise."""
    draws = Draws(rng, steps, count)
    if is_yearly or period in (4, 12, 52.18):
        steps_a_year = np.float32(period) * draws.log_normal(1, 0.4)
    else:
        steps_a_year = draws.log_uniform(3, 400)
    volatility = np.exp(draws.uniform(0, 0.6) * draws.wander(draws.log_uniform(5, 100)))
    is_count = draws.chance(0.13)
    is_steady = draws.chance(0.05 if is_yearly else 0.6 if period in SHORT_STEPS else 0.2)
    trend, trend_step = _trend(draws, steps_a_year, volatility, is_steady)
    trend *= np.where(is_count & draws.chance(0.55), -1, 1)  # products fade as often as they grow
    noise_sd = draws.log_normal(0.35 * steps_a_year**0.5, 1.3) * draws.chance(0.9)
    usual_step = np.sqrt(trend_step**2 + 2 * noise_sd**2) + 1e-3
    noise = noise_sd * volatility * draws.heavy_noise()
    irregular = noise + usual_step * _disturbances(draws, period)
    x = (trend + irregular) / usual_step + _cycle(draws)
    if period > 1:
        x += _season(draws, period)
    return _observe(draws, x, period, is_count).T


def _trend(draws, steps_a_year, volatility, is_steady):
    """Return a drift, a wandering slope and a walk, added up, and the size of their usual step."""
    drift = draws.normal(0.7, 0.8) * draws.log_normal(steps_a_year**-0.45, 0.6) * draws.chance(0.75)
    drift *= np.where(is_steady, 0.3, 1)
    slope_sd = draws.log_normal(0.5 * steps_a_year**-0.6, 1.0) * (draws.chance(0.7) & ~is_steady)
    slope = slope_sd * draws.wander(draws.log_uniform(0.7, 25) * steps_a_year**0.6)
    # A drift doesn't last for ever: now and then it changes for good.
    breaks = draws.events(draws.log_uniform(0.005, 0.08) / steps_a_year**0.85 * draws.chance(0.6))
    slope += drift + 0.6 * np.hypot(drift, slope_sd) * accumulate(breaks, np.float32(0.99))
    walk_sd = draws.chance(0.88) * np.where(draws.chance(0.15), draws.log_uniform(0.05, 1), 1)
    kept = np.where(draws.chance(0.5) & ~is_steady, 1, np.exp(-1 / draws.log_uniform(1, 40)))
    walk = accumulate(walk_sd * volatility * draws.heavy_noise(), kept)
    return slope.cumsum(axis=0) + walk, np.sqrt(drift**2 + slope_sd**2 + walk_sd**2)


def _disturbances(draws, period):
    """Return lone outliers, shifts of the level, shocks that fade, and spells that end at once."""

    def events(share, most, size):
        rate = draws.log_uniform(most / 12, most) * draws.chance(share)
        return draws.events(rate) * draws.log_normal(size, 0.9)

    outliers = events(0.6, 0.08, 4) if period in SHORT_STEPS else events(0.35, 0.06, 3)
    shifts, spells = events(0.3, 0.035, 2.5), events(0.14, 0.03, 5)
    fading = accumulate(events(0.2, 0.04, 3), draws.uniform(0.4, 0.9))
    length = draws.rng.integers(2, 9)
    shifts += spells
    shifts[length:] -= spells[:-length]
    return outliers + fading + shifts.cumsum(axis=0)


def _cycle(draws):
    """Return a damped oscillation that noise keeps going, in a few of the series."""
    paths, chosen = np.zeros(draws.shape, np.float32), np.flatnonzero(draws.chance(0.12))
    few = Draws(draws.rng, draws.shape[0], len(chosen))
    radius = 1 - few.log_uniform(0.001, 0.2)
    shocks = few.noise() + 1j * few.noise()
    shocks[1:] *= np.sqrt(1 - radius**2)
    turn = radius * np.exp(2j * np.pi / few.log_uniform(3, 60))
    paths[:, chosen] = few.log_normal(1.2, 0.9) * accumulate(shocks, turn).real
    return paths


def _season(draws, period):
    """Return a smooth or jagged shape, whose size and form change slowly."""
    steps, count = draws.shape
    harmonics = np.arange(1, min(int(period / 2), 42) + 1, dtype=np.float32)[:, None]
    angles = (2 * np.pi / period * np.arange(steps)[:, None] * harmonics.T).astype(np.float32)
    waves = np.hstack([np.cos(angles), np.sin(angles)])
    spectrum = np.tile(harmonics ** -draws.uniform(0, 1.6 if period < 20 else 2.2), (2, 1))
    spectrum /= np.sqrt((spectrum**2).sum(axis=0) / 2)

    def shape():
        return waves @ (spectrum * draws.rng.standard_normal(spectrum.shape, np.float32))

    main = shape()
    main += draws.uniform(-0.15, 0.35) * draws.chance(0.5) * main**2  # sharp peaks
    pace, slowly = draws.log_normal(0.15, 0.9).clip(0, 0.8), period * draws.log_uniform(3, 30)
    season = main * np.exp(pace * draws.wander(slowly)) + pace * shape() * draws.wander(slowly)
    size = draws.log_normal(3 if period in SHORT_STEPS else 1.3, 1.1) * draws.chance(0.8)

    # Each phase also takes a walk of its own, from one cycle to the next.
    width = round(period)
    shocks = draws.rng.standard_normal((-(-steps // width), width, count), np.float32)
    walks = accumulate(shocks, draws.uniform(0.7, 1)).reshape(-1, count)[:steps]
    return size * season + np.minimum(size, 1) * draws.log_normal(0.12, 0.8) * walks


def _observe(draws, x, period, is_count):
    """Turn latent paths into positive amounts, counts or signed values."""
    x = (x - x[:4].mean(axis=0)).astype(np.float32)
    relative_step = draws.log_normal(np.where(is_count, 0.09, 0.065), 1.0)
    relative_step = np.minimum(relative_step, draws.uniform(2, 6) / (np.ptp(x, axis=0) + 1e-6))
    power = draws.uniform(-0.3, 1.3).clip(0.02, 1)  # Box and Cox's: 0 multiplies and 1 adds
    base = 1 + (power * relative_step).astype(np.float32) * x
    base = (base + np.sqrt(base**2 + 0.04 * power**2)) / 2  # stays above zero
    y = np.exp(np.log(base) / power).astype(float) * 1000

    y[:, is_count] = _counts(Draws(draws.rng, len(x), is_count.sum()), y[:, is_count])
    if period in (7, 24):  # closed on some days, or at night
        is_shut = np.arange(len(x))[:, None] % period < draws.uniform(0, period / 2)
        y[np.roll(is_shut, draws.rng.integers(period), axis=0) & draws.chance(0.06)] = 0
    is_signed = draws.chance(0.08) & ~is_count
    y[:, is_signed] = x[:, is_signed] - np.median(x[:8, is_signed], axis=0)
    return y


def _counts(draws, amounts):
    """Return negative binomial counts, some of products that start late or die out."""
    steps = np.arange(len(amounts))[:, None]
    rate = amounts / amounts.mean(axis=0) * draws.log_uniform(0.08, 25) ** draws.uniform(0.5, 1)
    rate *= np.where(draws.chance(0.4), draws.log_uniform(0.1, 1), 1)
    rate *= steps >= draws.uniform(0, 0.7 * len(steps)) * draws.chance(0.25)
    decline = (steps - draws.uniform(0, len(steps))).clip(0) / draws.log_uniform(3, 60)
    rate *= np.exp(-decline * draws.chance(0.35))
    shape = draws.log_uniform(0.4, 100)
    counts = draws.rng.poisson(rate * draws.rng.gamma(shape, 1 / shape, rate.shape))
    is_lumpy = draws.chance(0.15)  # orders of many units each
    sizes = np.ceil(draws.log_uniform(2, 100) * np.exp(draws.uniform(0, 0.7) * draws.noise()))
    return counts * np.where(is_lumpy, sizes, 1)
