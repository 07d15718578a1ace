"""Ids. A thread is `acme/api#12`, or `acme/api#12/345` for the review thread that comment 345 began.

A message is its own path in the API, such as `acme/api/issues/comments/678`.
"""

from typing import NamedTuple, Self

from bot.connectors.github.api import Json
from bot.domain.errors import Undeliverable
from bot.domain.signals import MessageId, Place, ThreadId


class Thread(NamedTuple):
    """An issue, a pull request, or one review thread of a pull request."""

    repo: str
    number: int
    review: int | None = None

    @classmethod
    def parse(cls, thread: ThreadId) -> Self:
        repo, _, rest = thread.partition("#")
        if not rest:
            raise Undeliverable(f"There is no issue or pull request here to comment on, only {repo}.")
        return cls(repo, *map(int, rest.split("/")))

    @classmethod
    def of(cls, repo: str, comment: Json) -> Self:
        number = int((comment.get("issue_url") or comment["pull_request_url"]).rpartition("/")[2])
        review = (comment.get("in_reply_to_id") or comment["id"]) if "diff_hunk" in comment else None
        return cls(repo, number, review)

    @property
    def id(self) -> ThreadId:
        return ThreadId(f"{self.repo}#{self.number}" + (f"/{self.review}" if self.review else ""))

    @property
    def issue(self) -> MessageId:
        return MessageId(f"{self.repo}/issues/{self.number}")

    @property
    def comments(self) -> str:
        """The API path that lists its comments.

        For a review thread, it lists all the others' too.
        """
        return f"/repos/{self.repo}/{'pulls' if self.review else 'issues'}/{self.number}/comments"

    def comment(self, id: int) -> MessageId:
        return MessageId(f"{self.repo}/{'pulls' if self.review else 'issues'}/comments/{id}")


def place_of(repository: Json) -> Place:
    """Return a repository's place.

    Anyone can read a public repository, so it counts as shared with outsiders.
    """
    return Place("github", repository["full_name"].lower(), is_external=repository.get("private") is not True)
