"""What each column of a table is for: an input, an ID, a label of groups, or the time."""
