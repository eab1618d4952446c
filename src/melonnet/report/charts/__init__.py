"""The report's figures, drawn from plain data. Each takes optional axes, and returns them."""
