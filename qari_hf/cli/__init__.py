"""The `qari` command: parsing and showing only."""
