"""Counts of tokens, as a model's provider reports them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tokens:
    """The tokens of some model calls. The three kinds of input do not overlap."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    def __bool__(self) -> bool:
        return any(self._counts)

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(*(ours + theirs for ours, theirs in zip(self._counts, other._counts, strict=True)))

    def beyond(self, other: "Tokens") -> "Tokens":
        """Return what this running count has gained over an earlier one."""
        pairs = zip(self._counts, other._counts, strict=True)
        return Tokens(*(max(0, ours - theirs) for ours, theirs in pairs))

    @property
    def _counts(self) -> tuple[int, ...]:
        return self.input, self.output, self.cache_read, self.cache_write


NO_TOKENS = Tokens()
