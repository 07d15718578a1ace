"""Telling whoever asked for a post, in their own thread, that it did not arrive in another.

The notice is written beforehand and held back, so that any process can let it go, also one that has no
connection to their platform.
"""

import logging

from sqlalchemy import bindparam
from sqlmodel import col, select

from bot.domain.text import one_line, plain
from bot.outbox.posting import deliver_again, post_once
from bot.store.database import Tx
from bot.store.tables import Delivery, Event, Post

log = logging.getLogger(__name__)

TROUBLE = "post in trouble"  # Announced when a post has failed, or its place has not been found.
LONGEST_CAUSE = 400
ASK_AN_OPERATOR = "Whoever runs me can see why."  # Ends a notice whose readers are not to know the cause.
RESTORED = "restored from a backup"  # Such a post may have arrived after the backup was made.

_NOTICE = "undelivered:"
IS_HELD_NOTICE = (col(Post.state) == Delivery.DRAFT) & col(Post.key).startswith(_NOTICE)
_HELD = select(Post).filter_by(state=Delivery.DRAFT, key=bindparam("key")).with_for_update()


def notice_key(key: str, number: int = 0) -> str:
    """Return the key of a notice for the post with this key. A post's notices are numbered with no gap."""
    return f"{_NOTICE}{number}:{key}"


def hold_notice(tx: Tx, notice: Post) -> None:
    """Keep a notice, whose key is a `notice_key`, until its post has arrived or failed."""
    notice.state = Delivery.DRAFT
    post_once(tx, notice)


def held_notices(tx: Tx, key: str) -> list[Post]:
    """Return the notices that wait on the post with this key, locked."""
    notices: list[Post] = []
    while notice := tx.exec(_HELD, params={"key": notice_key(key, len(notices))}).first():
        notices.append(notice)
    return notices


def drop_notices(tx: Tx, key: str) -> None:
    for notice in held_notices(tx, key):
        tx.delete(notice)


def fail(tx: Tx, post: Post, cause: str) -> None:
    """Give up on a post. Each notice that waits on it goes out, with the cause."""
    post.state, post.error, post.file_content = Delivery.FAILED, cause, None
    log.error("A post could not be delivered: %s", cause, extra={"task": post.task})
    tx.announce(TROUBLE)
    for notice in held_notices(tx, post.key):
        if not notice.markdown.endswith(ASK_AN_OPERATOR):
            notice.markdown += f"\n\n{plain(one_line(cause, LONGEST_CAUSE))}"
        deliver_again(tx, notice)
        subject = (post.address and post.address.channel) or "me"
        tx.add(
            Event(
                kind="post", result="failed", speaker="station", task=post.task, subject=subject, detail=cause
            )
        )
