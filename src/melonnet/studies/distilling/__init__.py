"""A small network that imitates a fitted model, so that its C fits a given size."""
