"""The words that every other part shares. Nothing here knows a platform, a database or a model."""
