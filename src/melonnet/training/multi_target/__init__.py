"""Several targets: dividing them into sets that train apart, and joining the sets' models."""
