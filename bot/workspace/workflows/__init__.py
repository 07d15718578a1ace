"""Workflows, as data. A file is read (`reading`), laid over the one that it extends (`slots`), and put
through the `checks`, which know its `templates` and `schemas`. Four come in `shipped/`.
"""
