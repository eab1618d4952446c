"""The pretrained BP network: windows to forecasts with 90% intervals."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from melonnet.arrays import Array
from melonnet.studies.forecasting.models.encoding import CONTEXT, STEPS, are_counts, encode
from melonnet.studies.forecasting.models.windows import extremes, known_mean, latest

WEIGHTS_FILE = Path(__file__).with_name("pretrained.safetensors")
POINT, LOWER, UPPER = range(3)  # the first axis of every model's forecasts
_MEAN = 3
_LONGEST_BLOCK = 8  # steps that are averaged into one, to reach further ahead


def forecast_windows(windows: Array, period: float, horizon: int, wants_log: Array) -> Array:
    """Return (3, rows, horizon). The point is the median, or for small counts the mean.

    `wants_log` marks the rows to forecast on the scale of logarithms, if their values allow it.
    """
    if np.isnan(windows[:, -1]).any():
        return _forecast_after_gaps(windows, period, horizon, wants_log)
    is_count = are_counts(windows)
    encoded = encode(windows, period, wants_log & ~is_count)
    adjusted = encoded.adjusted_forecasts(*_run_network(encoded.inputs))
    adjusted[POINT, is_count] = adjusted[_MEAN, is_count]
    adjusted = adjusted[:_MEAN, :, :horizon]
    if horizon > STEPS:
        adjusted = _extended(adjusted, encoded.adjusted, horizon)
    forecasts = encoded.scaling.inverse(adjusted + encoded.profile.over(0, horizon))
    return _with_exact_lines(forecasts, windows)


def _with_exact_lines(forecasts: Array, windows: Array) -> Array:
    """Carry a perfectly straight line on exactly, which a network does only roughly."""
    if windows.shape[1] < 3:
        return forecasts
    changes = np.diff(windows)
    (least, most), count = extremes(changes), (~np.isnan(changes)).sum(axis=1)
    is_line = (count >= 2) & (most - least < 1e-9 * np.abs(changes[:, -1]))
    if is_line.any():
        line = windows[:, -1:] + changes[:, -1:] * np.arange(1, forecasts.shape[2] + 1)
        forecasts[:, is_line] += (line - forecasts[POINT])[is_line]
    return forecasts


def last_hidden_layer(layers: Sequence[tuple[Array, Array]], x: Array) -> Array:
    """Run SiLU layers in NumPy, which spares a first forecast the wait for compiled kernels."""
    for weights, biases in layers:
        half = (x @ weights + biases) / 2
        x = half * (1 + np.tanh(half))
    return x


@cache
def _layers() -> list[tuple[Array, Array]]:
    stored = {name: each.astype(np.float32) for name, each in load_file(WEIGHTS_FILE).items()}
    return [(stored[f"weights_{n}"], stored[f"biases_{n}"]) for n in range(len(stored) // 2)]


def _run_network(inputs: Array) -> tuple[Array, Array]:
    """Return the three quantiles (3, rows, STEPS) and the means (rows, STEPS), still encoded."""
    *hidden, (weights, biases) = _layers()
    outputs = last_hidden_layer(hidden, inputs) @ weights + biases
    return outputs[:, :-STEPS].reshape(-1, STEPS, 3).transpose(2, 0, 1), outputs[:, -STEPS:]


def _forecast_after_gaps(windows: Array, period: float, horizon: int, wants_log: Array) -> Array:
    """Forecast each row from its last value, through any gaps that follow. An empty row is NaN."""
    is_known = ~np.isnan(windows)
    delays, has_values = is_known[:, ::-1].argmax(axis=1), is_known.any(axis=1)
    forecasts = np.full((3, len(windows), horizon), np.nan)
    for chosen in (has_values & (delays == 0), delays > 0):
        if chosen.any():
            delay = delays[chosen, None]  # the gaps wrap round, to before the start
            shifted = np.take_along_axis(windows[chosen], np.arange(windows.shape[1]) - delay, 1)
            found = forecast_windows(shifted, period, horizon + delay.max(), wants_log[chosen])
            forecasts[:, chosen] = np.take_along_axis(found, (delay + np.arange(horizon))[None], 2)
    return forecasts


def _extended(near: Array, history: Array, horizon: int) -> Array:
    """Carry forecasts on past the network's last step, by forecasting the means of blocks."""
    size = min(-(-horizon // STEPS), _LONGEST_BLOCK)
    count = min(-(-history.shape[1] // size), CONTEXT)
    blocks = latest(history, count * size).reshape(len(history), count, size)
    means = np.where(np.isnan(blocks).all(axis=2), np.nan, known_mean(blocks)).astype(float)
    means -= means[:, -1:] + 1e-9  # a negative value marks these as neither amounts nor counts
    far = forecast_windows(means, 1, -(-horizon // size), np.zeros(len(means), bool))

    place = ((np.arange(STEPS - 1, horizon) + 0.5) / size - 0.5).clip(0, far.shape[2] - 1)
    before, share = place.astype(int), place % 1
    far = (1 - share) * far[..., before] + share * far[..., np.ceil(place).astype(int)]
    # The far path starts where the near one ends, and adds its growth in variance.
    point = near[POINT, :, -1:] + far[POINT, :, 1:] - far[POINT, :, :1]
    growth = np.maximum.accumulate((far[LOWER:] - far[POINT]) ** 2, axis=2)
    variance = (near[LOWER:, :, -1:] - near[POINT, :, -1:]) ** 2 + growth[..., 1:] - growth[..., :1]
    below, above = np.sqrt(variance)
    return np.concatenate([near, [point, point - below, point + above]], axis=2)
