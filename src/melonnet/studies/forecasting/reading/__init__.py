"""A table to the series that it holds: their times, groups, gaps and other columns."""
