"""Pair classifiers: the answer paragraph selector, and the paraphrase classifier."""
