"""The closed sets of names that several layers share. Model files store these names."""

from typing import Literal

Task = Literal["regression", "binary", "multiclass", "multilabel"]
Preprocess = Literal["auto", "standard"] | None
SolverName = Literal["adam", "sgd", "lbfgs", "lm", "bayes", "anneal"]
# The first three of these are never asked for, only tried. A perceptron needs no plan.
Method = Literal[SolverName, "ridge", "quadratic", "distillation", "perceptron"]
Start = Literal["random", "ga", "pso"]
Combine = Literal["average", "best"]
InputStyle = Literal["given", "standard", "lines", "tamed", "bins", "curves"]  # training.features

# Kernels know the next three by position.
Activation = Literal["identity", "logistic", "tanh", "relu", "silu", "square"]
Schedule = Literal["constant", "invscaling", "adaptive", "cosine"]
# Each is summed over a row's outputs. Softmax's target is one column, the class's index.
Loss = Literal[
    "squared_error",
    "sigmoid_squared_error",
    "absolute_error",
    "huber",
    "poisson",
    "binary_cross_entropy",
    "softmax_cross_entropy",
    "pinball",
]
Measure = Loss | Literal["probability_error", "mistakes"]  # what a training curve shows
