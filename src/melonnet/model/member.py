"""One trained network of a model."""

from dataclasses import dataclass

import numpy as np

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

    @property
    def hidden_sizes(self) -> tuple[int, ...]:
        return self.network.sizes[1:-1]

    @property
    def n_parameters(self) -> int:
        return len(self.network.params)

    @property
    def is_closed_form(self) -> bool:
        """Whether it was solved for directly, with no epochs, as ridge regression is."""
        return self.solver in ("ridge", "quadratic")

    def network_for(self, outputs: int) -> Network:
        """Return the network with all of a model's outputs. Other members' targets get zero."""
        if not self.targets:
            return self.network
        network, (weights, biases) = self.network, self.network.layers[-1]
        wide = Network.zeros(
            (*network.sizes[:-1], outputs), network.activation, weights.dtype, network.features
        )
        hidden = network.layout[-1].weights
        wide.params[:hidden] = network.params[:hidden]
        wide.params[hidden:].reshape(-1, outputs)[:, self.targets] = np.vstack([weights, biases])
        return wide
