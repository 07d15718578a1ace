from tests.store.databases import database

__all__ = ["database"]
