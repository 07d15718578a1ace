"""What one webhook delivery says: a message for the bot, an event for watches, or nothing."""

from dataclasses import dataclass
from datetime import timedelta

from bot.connectors.linear.api import Json
from bot.connectors.linear.history import History
from bot.connectors.linear.signals import place_of
from bot.connectors.trackers.mentions import UNKNOWN
from bot.domain.clock import moment
from bot.domain.signals import Addressee, Author, MessageId, Signal, ThreadId
from bot.domain.text import one_line

_SAME_MOMENT = timedelta(seconds=5)
_BEGINNING = timedelta(minutes=3)  # What is changed this soon is left out of an issue's history.


@dataclass(frozen=True)
class Deliveries:
    """Turns Linear's webhook deliveries into signals."""

    history: History

    async def read(self, delivery: str, payload: Json) -> Signal | None:
        data, name = payload.get("data") or {}, f"{payload['type']}.{payload['action']}".lower()
        if (payload.get("actor") or {}).get("id") == self.history.signals.me["id"]:
            return None
        if name == "comment.create":  # The payload does not say whether its author is a guest.
            found = await self.history.comments(id={"eq": data["id"]})
            return found[0] if found else None
        issue = data if payload["type"] == "Issue" else data.get("issue")
        if payload["type"] == "Comment" or not (team := (issue or data).get("team")):
            return None
        author = await self._actor(payload.get("actor"))
        if name in ("issue.create", "issue.update") and (request := await self._request(payload, author)):
            return request
        return Signal(
            id=MessageId(f"delivery:{delivery}"),
            place=place_of(issue or data),
            thread=ThreadId(issue["id"] if issue else team["key"]),
            author=author,
            text=_description(name, payload, issue or {}, author),
            at=moment(payload["createdAt"]),
            addressee=Addressee.NOBODY,
            follows=bool(issue),
            link=payload.get("url"),
            event=name,
        )

    async def _actor(self, actor: Json | None) -> Author:
        if not actor:
            return UNKNOWN
        if actor["type"].lower() == "user":
            return await self.history.author(actor["id"])
        name = actor.get("name") or actor.get("service")
        return self.history.signals.author(None, {"id": actor["id"], "name": name, "type": actor["type"]})

    async def _request(self, payload: Json, author: Author) -> Signal | None:
        """Return the signal for a new issue that mentions the bot, or for an assignment to it."""
        signals = self.history.signals
        issue: Json = {"description": None, **payload["data"]}
        opening, is_new = signals.opening(issue, author), payload["action"] == "create"
        if is_new and opening.addressee is Addressee.BOT:
            return opening
        if issue.get("assigneeId") != signals.me["id"]:
            return None
        if is_new:
            return signals.assignment(issue, author, opening.at, None)
        if "assigneeId" not in (payload.get("updatedFrom") or {}):
            return None
        # It is named as the issue's history names it, so that a catch-up knows this assignment again.
        at = moment(issue["updatedAt"])
        if logged := self.history.assignments(await self.history.changes(issue), at - _SAME_MOMENT):
            return signals.assignment(issue, author, at, logged[0]["id"])
        return signals.assignment(
            issue, author, at, None if at - opening.at < _BEGINNING else issue["updatedAt"]
        )


def _description(name: str, payload: Json, issue: Json, author: Author) -> str:
    data = payload["data"]
    changed = sorted((payload.get("updatedFrom") or {}).keys() - {"updatedAt", "sortOrder"})
    facts = [
        f"{name} in {issue.get('identifier') or data['team']['key']}, by {author.name}",
        issue.get("title") or data.get("name"),
        "state" in issue and f"state: {issue['state']['name']}",
        "priorityLabel" in issue and f"priority: {issue['priorityLabel']}",
        ", ".join(label["name"] for label in issue.get("labels", ())),
        changed and f"changed: {', '.join(changed)}",
        name == "issue.create" and issue.get("description"),
    ]
    return "\n".join(one_line(str(fact), 1_000) for fact in facts if fact)
