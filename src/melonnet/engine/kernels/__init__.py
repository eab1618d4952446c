"""The building blocks of the compiled loops: compilation, pointers, vectors and matrix products."""
