"""Measuring detection and search on labelled protocols."""
