"""Word-level coreference, and projecting an annotated corpus into another language."""
