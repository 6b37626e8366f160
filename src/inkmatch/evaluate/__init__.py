"""Protocols, metrics and plots."""
