"""A fitted model as plain data: it predicts, saves and loads, without scikit-learn."""
