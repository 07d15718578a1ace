"""Search by meaning: the `semantic` extra. Nothing imports this unless it has been switched on."""
