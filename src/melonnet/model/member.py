"""One trained network of a model."""

from dataclasses import dataclass, replace

import numpy as np

from melonnet.arrays import Array
from melonnet.choices import Method
from melonnet.engine.history import History
from melonnet.engine.network import Network
from melonnet.engine.state import SolverState


@dataclass(frozen=True, eq=False)
class Member:
    """A network, with its share of the ensemble and a record of its training."""

    network: Network
    share: float  # for each target, the shares of the members that predict it sum to 1
    solver: Method
    candidate: int  # its position in `ResolvedSettings.candidates`
    history: History
    state: SolverState | None = None  # survives pickling, but isn't saved to a model file
    targets: tuple[int, ...] = ()  # the positions of those that it predicts, if not all
    shares: tuple[float, ...] = ()  # of each of its targets, if they differ; `share` is their mean

    @property
    def hidden_sizes(self) -> tuple[int, ...]:
        return self.network.sizes[1:-1]

    @property
    def n_parameters(self) -> int:
        return len(self.network.params)

    @property
    def is_closed_form(self) -> bool:
        """Whether it was solved for directly, with no epochs, as ridge regression is."""
        return self.solver in ("ridge", "quadratic", "distillation")

    def divided_by(self, temperature: float) -> "Member":
        """Return the member with a temperature folded into its last layer."""
        scaling = np.eye(self.network.sizes[-1]) / temperature
        return replace(self, network=mix_outputs(self.network, scaling))

    def network_for(self, outputs: int) -> Network:
        """Return a network with all of a model's outputs, which adds `share` times them to the
        ensemble. Other members' targets get zero."""
        if not (self.targets or self.shares):
            return self.network
        own = np.eye(outputs)[list(self.targets) or slice(None)]
        relative = np.divide(self.shares or (self.share,), self.share)
        return mix_outputs(self.network, own * relative[:, None])


def mix_outputs(network: Network, matrix: Array) -> Network:
    """Return the network whose outputs are this one's times a matrix (outputs, new outputs)."""
    start, params = network.layout[-1].weights, network.params
    last = params[start:].reshape(-1, len(matrix)) @ matrix  # the weights, and then the biases
    resized = replace(network, sizes=(*network.sizes[:-1], matrix.shape[1]))
    return resized.with_params(np.append(params[:start], last).astype(params.dtype))
