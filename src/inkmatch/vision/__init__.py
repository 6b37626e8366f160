"""The network on ONNX Runtime, and the encoders built on it."""
