"""Each space's written record: Markdown files that anyone may edit, and an index that follows them."""

from bot.notes.record import Notes

__all__ = ["Notes"]
