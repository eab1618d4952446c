"""The loop that the searches share: the first population, the bounds, and the best network."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from melonnet.arrays import Array
from melonnet.engine.network import Network
from melonnet.engine.objective import Objective
from melonnet.engine.rows import Rows
from melonnet.engine.searches.fitness import Fitness
from melonnet.engine.searches.genetic import Genetic
from melonnet.engine.searches.swarm import Swarm
from melonnet.engine.starts import glorot_bounds

# Left free, a search saturates the units, and leaves no slope for back-propagation to follow.
_REACH = 3  # times the width of the range that the first population is drawn from
_MOST_VALUES, _FEWEST_NETWORKS = 2_000_000, 4  # a population of large networks is cut to fit


@dataclass(frozen=True)
class Search:
    """Scores `population` networks in each of `generations`."""

    method: Literal["ga", "pso"]
    population: int = 50
    generations: int = 100
    span: tuple[float, float] | None = None  # of the first population; by default, Glorot's

    def improve(
        self, network: Network, rows: Rows, objective: Objective,
        seed: int, poll: Callable[[], None],
    ) -> Array:  # fmt: skip
        """Set `network` to the best parameters found, its own included.

        Return the least error up to each generation: (generations,).
        """
        params, rng = network.params, np.random.default_rng(seed)
        count = min(self.population, max(_MOST_VALUES // len(params), _FEWEST_NETWORKS))
        bounds = glorot_bounds(network)
        low, high = self.span or (-bounds, bounds)
        with np.errstate(all="ignore"):  # a network that overflows only loses
            centre, scale = (np.full(len(params), x / 2, "f4") for x in (high + low, high - low))
            population = centre + scale * (2 * rng.random((count, len(params)), np.float32) - 1)
            population[0] = params
            lowest = np.minimum(centre - _REACH * scale, population[0])
            highest = np.maximum(centre + _REACH * scale, population[0])
            fitness = Fitness(network, rows, objective, seed, poll)
            method = Genetic(scale, rng) if self.method == "ga" else Swarm(population, scale, rng)
            curve, least = [], np.inf
            for _ in range(self.generations):
                errors = fitness(population)
                if errors.min() < least:
                    params[:], least = population[errors.argmin()], errors.min()
                curve.append(least)
                population = method.advance(population, errors).clip(lowest, highest)
        return np.array(curve)
