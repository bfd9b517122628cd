"""Which words made a reader or a classifier decide as it did."""
