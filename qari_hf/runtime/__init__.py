"""Devices, shipped weights, loading, saving and inference back ends."""
