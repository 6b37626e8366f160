"""Transform learning and DeepTransformer."""
