"""Fitting the face model: landmarks, subspaces, DeepTransformers and their calibration."""
