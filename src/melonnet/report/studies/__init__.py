"""The pages of `compare`, `explain` and the other studies, and their words for a terminal."""
