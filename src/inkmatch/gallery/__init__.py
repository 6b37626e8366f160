"""The stored collection that an operator searches."""
