"""What befalls the pull requests that tasks have opened, and is no message: failed checks and bare verdicts.

GitHub tells of one failure as a check run, a job, a suite and a workflow run, and a catch-up finds it again.
Each makes the same signal, named by its commit and its check, so the inbox takes it once.
"""

import hashlib
import logging
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from datetime import timedelta

from gidgethub.sansio import Event

from bot.connectors.github.api import Api, Json
from bot.connectors.github.ids import Thread, place_of
from bot.connectors.github.people import People
from bot.connectors.github.pulls.checks import check_runs, runs_of_actions, statuses
from bot.connectors.github.pulls.reviewing import STATUS
from bot.connectors.github.signals import Signals
from bot.domain.clock import moment, now
from bot.domain.connector import Gap
from bot.domain.errors import Undeliverable
from bot.domain.json_paths import first_text, value_at
from bot.domain.pulls import TaskPulls
from bot.domain.signals import Addressee, Author, MessageId, OnPull, Place, Signal
from bot.domain.text import one_line

log = logging.getLogger(__name__)

LONGEST_CHECK = timedelta(days=1)  # A push this long before a gap may still have failed in it.
LONGEST_REVIEW = timedelta(days=14)  # And one this long before it may have been reviewed in it.

_FAILED = ("failure", "timed_out", "error")  # Not `cancelled`: a person or a later push does that.
_VERDICTS = ("approved", "changes_requested")  # A bare `commented` only wraps comments, which come too.
_CHECKS = ("check_run", "workflow_job", "status")
_SUMMARIES = ("check_suite", "workflow_run")


@dataclass(frozen=True)
class OwnPulls:
    """Makes signals for the pull requests that tasks have opened. It asks GitHub about no others."""

    api: Api
    people: People
    record: TaskPulls

    async def in_delivery(self, event: Event) -> list[Signal]:
        data, kind = event.data, event.event
        subject = data if kind == "status" else data.get("pull_request") or data.get(kind)
        is_failure = kind in (*_CHECKS, *_SUMMARIES) and _has_failed(subject)
        # A check may have failed while the pull request waited for its approval.
        is_opening = kind == "pull_request" and data.get("action") in ("opened", "reopened")
        is_verdict = kind == "pull_request_review" and data.get("action") == "submitted"
        if not (is_failure or is_opening or (is_verdict and _is_bare_verdict(data["review"]))):
            return []
        place, found = place_of(data["repository"]), list[Signal]()
        for branch in await self.record.followed(place.id, _branches(subject)):
            if not (pull := await self._open_pull(place.id, branch)):
                continue
            if is_verdict:
                if pull["number"] == subject["number"]:  # A fork's branch may have the same name.
                    found.append(await self._verdict(place, pull, data["review"]))
            elif kind not in _CHECKS:
                found += await self._failures(place, pull)
            elif first_text(subject, ("head_sha", "sha")) == pull["head"]["sha"]:
                found.append(_failure(place, pull, subject))
        return found

    async def missed(self, gap: Gap) -> AsyncIterator[Signal]:
        since = gap.since.replace(microsecond=0)  # GitHub's times are in whole seconds.
        recent = set(await self.record.pushed_since(gap.since - LONGEST_CHECK))
        for repo, branch in await self.record.pushed_since(gap.since - LONGEST_REVIEW):
            try:
                if gap.serves(Place("github", repo)) and (pull := await self._open_pull(repo, branch)):
                    place = place_of(await self.api.get(f"/repos/{repo}"))
                    for failure in await self._failures(place, pull) if (repo, branch) in recent else ():
                        yield failure
                    async for review in self.api.each(f"/repos/{repo}/pulls/{pull['number']}/reviews"):
                        if _is_bare_verdict(review) and moment(review["submitted_at"]) >= since:
                            yield await self._verdict(place, pull, review)
            except Undeliverable as error:
                log.warning("The pull request of %s in %s cannot be caught up on: %s", branch, repo, error)

    async def _open_pull(self, repo: str, branch: str) -> Json | None:
        async for pull in self.api.each(f"/repos/{repo}/pulls", head=f"{repo.partition('/')[0]}:{branch}"):
            await self.record.found_pull(repo, branch, pull["number"])
            return pull
        return None

    async def _failures(self, place: Place, pull: Json) -> list[Signal]:
        checks = []
        for kind, read in (("checks", _runs), ("statuses", statuses)):
            try:
                checks += await read(self.api, place.id, pull["head"]["sha"])
            except Undeliverable as error:
                log.warning("The %s of %s#%s cannot be read: %s", kind, place.id, pull["number"], error)
        return [_failure(place, pull, check) for check in checks if _has_failed(check)]

    async def _verdict(self, place: Place, pull: Json, review: Json) -> Signal:
        author = await self.people.author(place.id, review["user"])
        said = Signals(place, self.people.me).review(pull["number"], review, author)
        return replace(said, text=said.text.strip(), event="pull_request_review.submitted")


async def _runs(api: Api, repo: str, commit: str) -> list[Json]:
    try:
        return await check_runs(api, repo, commit)
    except Undeliverable:  # No fine-grained token can list them.
        return await runs_of_actions(api, repo, commit)


def _failure(place: Place, pull: Json, check: Json) -> Signal:
    """Return the signal for a failed check run, job or status."""
    name, commit = first_text(check, ("context", "name")) or "", pull["head"]["sha"]
    app = first_text(check, ("app.slug",)) or ("github-actions" if "run_id" in check else "ci")
    about = first_text(check, ("output.title", "description")) or check.get("conclusion") or check["state"]
    return Signal(
        id=MessageId(f"{place.id}/commits/{commit}/failed/{hashlib.sha256(name.encode()).hexdigest()[:12]}"),
        place=place,
        thread=Thread(place.id, pull["number"]).id,
        author=Author(f"{app}[bot]", f"{app}[bot]", bot_ids=frozenset({app, f"{app}[bot]"})),
        text=f"{one_line(name, 200)}: {one_line(about, 300)}",
        at=now(),
        addressee=Addressee.NOBODY,
        link=f"{pull['html_url']}/checks",
        event="check.failed",
        pull=OnPull(pull["number"], failed_commit=commit),
    )


def _has_failed(check: object) -> bool:
    """The status that the station's own review sets does not count, since that review is passed on itself."""
    return first_text(check, ("conclusion", "state")) in _FAILED and value_at(check, "context") != STATUS


def _is_bare_verdict(review: Json) -> bool:
    return not review.get("body") and str(review.get("state")).lower() in _VERDICTS


def _branches(subject: Json) -> set[str]:
    named = [first_text(subject, ("head.ref", "head_branch", "check_suite.head_branch"))]
    named += (value_at(pull, "head.ref") for pull in subject.get("pull_requests") or ())
    named += (value_at(branch, "name") for branch in subject.get("branches") or ())
    return set(filter(None, named))
