"""The code that is copied into checkpoints.

It stays flat and imports only its siblings and what transformers itself requires.
"""
