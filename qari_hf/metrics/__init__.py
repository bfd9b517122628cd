"""Measures of quality, on a 0-100 scale."""
