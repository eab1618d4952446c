"""Chapter 5 of Zhou Zhihua's *Machine Learning*, in its own symbols: float64, nothing scaled."""

from melonnet.textbook.network import BPNetwork
from melonnet.textbook.neuron import Boundary, Neuron
from melonnet.textbook.step import Step
from melonnet.textbook.weights import Weights

__all__ = ["BPNetwork", "Boundary", "Neuron", "Step", "Weights"]
