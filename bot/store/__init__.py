"""The station's durable state, on SQLite or PostgreSQL."""
