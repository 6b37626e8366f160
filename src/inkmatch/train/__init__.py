"""Training data, losses and export. The only package that imports torch."""
