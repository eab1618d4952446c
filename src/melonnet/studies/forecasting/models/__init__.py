"""Forecasting models. Each takes many windows of past values at once, as rows of a matrix."""
