"""The extractive reader: answering, training and evaluation."""
