"""`qari serve`: the page and the HTTP API. Parsing and showing only."""
