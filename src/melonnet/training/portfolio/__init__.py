"""The default model: screen several candidates, blend the best, and refit them as an ensemble."""
