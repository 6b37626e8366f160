"""Files in, upright images out."""
