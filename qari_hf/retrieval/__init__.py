"""Finding the few passages of a collection that are worth reading."""
