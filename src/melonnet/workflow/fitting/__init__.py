"""From a question to a model with an honest score."""
