"""Adding to the outbox, as part of the caller's transaction."""

from typing import Any

from sqlmodel import select

from bot.domain.clock import now
from bot.domain.signals import BotId
from bot.domain.text import printable
from bot.store.database import Tx
from bot.store.tables import Delivery, Post, Task

TOPIC = "outbox"


def post_once(tx: Tx, post: Post) -> bool:
    """Add a post, unless its occasion already has one."""
    if find_post(tx, post.bot, post.key):
        return False
    add_post(tx, post)
    return True


def add_post(tx: Tx, post: Post) -> None:
    post.markdown = printable(post.markdown)
    tx.add(post)
    tx.announce(TOPIC)


def post_in(task: Task, key: str, markdown: str = "", **more: Any) -> Post:
    return Post(bot=task.bot, thread=task.thread, task=task.id, key=key, markdown=markdown, **more)


def find_post(tx: Tx, bot: BotId, key: str) -> Post | None:
    return tx.exec(select(Post).where(Post.bot == bot, Post.key == key).with_for_update()).first()


def deliver_again(tx: Tx, post: Post) -> None:
    """Have the messages that show a post brought up to date with it."""
    post.state, post.due, post.failures = Delivery.PENDING, now(), 0
    tx.announce(TOPIC)
