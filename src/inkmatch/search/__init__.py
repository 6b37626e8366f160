"""The Hamming scan, re-ranking and score calibration."""
