"""The models behind scikit-learn's protocol."""
