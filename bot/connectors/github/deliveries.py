"""What one webhook delivery says: a message for the bot, an event for watches, or nothing."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from gidgethub.sansio import Event

from bot.connectors.github.api import Api, Json
from bot.connectors.github.ids import Thread, place_of
from bot.connectors.github.people import People
from bot.connectors.github.signals import Signals
from bot.domain.clock import moment, now
from bot.domain.errors import Undeliverable
from bot.domain.signals import Addressee, Author, MessageId, Signal, ThreadId
from bot.domain.text import one_line

_COMMENTS = ("issue_comment", "pull_request_review_comment")
_SUBJECTS = ("pull_request", "issue", "release", "workflow_run", "check_run", "check_suite", "discussion")
_FACTS = ("state", "status", "conclusion", "tag_name", "head_branch")
_SAME_MOMENT = timedelta(seconds=5)


@dataclass(frozen=True)
class Deliveries:
    """Turns GitHub's webhook deliveries into signals."""

    api: Api
    people: People

    async def read(self, event: Event) -> Signal | None:
        data = event.data
        name = ".".join(filter(None, (event.event, data.get("action"))))
        is_edit = event.event in _COMMENTS and data["action"] != "created"
        if event.event == "ping" or is_edit or not data.get("repository"):
            return None
        signals = Signals(place_of(data["repository"]), self.people.me)
        repo, issue = signals.place.id, data.get("pull_request") or data.get("issue")
        author = await self.people.author(repo, data.get("sender"))
        if author.is_self:
            return None
        match name:
            case "issue_comment.created":
                return signals.comment(Thread(repo, issue["number"]), data["comment"], author)
            case "pull_request_review_comment.created":
                return signals.comment(Thread.of(repo, data["comment"]), data["comment"], author)
            case "pull_request_review.submitted" if data["review"]["body"]:
                return signals.review(issue["number"], data["review"], author)
            case "issues.assigned" | "pull_request.assigned" if self.people.is_me(data.get("assignee")):
                return signals.assignment(issue, author, await self._assigned_at(repo, issue))
            case "issues.opened" | "pull_request.opened":
                opening = signals.opening(issue, author)
                if opening.addressee is Addressee.BOT:
                    return opening
        return _event(signals, name, event, author)

    async def _assigned_at(self, repo: str, issue: Json) -> str:
        """Return an assignment's time as the timeline has it, so that a catch-up knows it again."""
        stamp = str(issue["updated_at"])
        stamps = [stamp]
        with suppress(Undeliverable):
            async for event in self.api.each(f"/repos/{repo}/issues/{issue['number']}/events"):
                is_ours = event["event"] == "assigned" and self.people.is_me(event.get("assignee"))
                if is_ours and abs(moment(event["created_at"]) - moment(stamp)) < _SAME_MOMENT:
                    stamps.append(event["created_at"])
        return stamps[-1]


def _event(signals: Signals, name: str, event: Event, author: Author) -> Signal:
    data, repo = event.data, signals.place.id
    subject: Json = next((data[key] for key in _SUBJECTS if data.get(key)), {})
    issue = (
        data.get("pull_request") or data.get("issue") or next(iter(subject.get("pull_requests") or ()), None)
    )
    thread = Thread(repo, issue["number"]).id if issue else ThreadId(repo)
    facts = [
        subject.get("title") or subject.get("name"),
        *(f"{key}: {subject[key]}" for key in _FACTS if subject.get(key)),
        subject.get("merged") and "merged",
        data.get("ref"),
        (data.get("label") or {}).get("name"),
        (data.get("review") or {}).get("state"),
        (data.get("head_commit") or {}).get("message"),
    ]
    lines = [f"{name} in {thread}, by {author.name}", *(one_line(str(fact), 200) for fact in facts if fact)]
    if name.endswith(".opened") and subject.get("body"):
        lines.append(one_line(subject["body"], 1_000))
    return Signal(
        id=MessageId(f"delivery:{event.delivery_id}"),
        place=signals.place,
        thread=thread,
        author=author,
        text="\n".join(lines),
        at=now(),
        addressee=Addressee.NOBODY,
        follows=bool(issue),
        link=subject.get("html_url") or data.get("compare"),
        event=name,
    )
