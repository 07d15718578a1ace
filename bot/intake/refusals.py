"""Telling someone, once, why their message gets no answer."""

from sqlmodel import col, func, select

from bot.domain.signals import Addressee
from bot.intake.triage import LONGEST_MESSAGE, Arrival, recently
from bot.outbox.posting import post_once
from bot.store.database import Tx
from bot.store.tables import Disposition, Post, Receipt

NO_ACCESS = "You don't have access here. Ask an admin to add you."
TOO_FAST = "You are sending messages faster than I may answer, so I am skipping some. Try again in a minute."
PAUSED = "Only bots have spoken here for a while, so I am pausing until a person does."
SET_ASIDE = "Something went wrong on my side, so I could not take that message in."
TOO_LONG = f"That message is over {LONGEST_MESSAGE:,} characters. Send a shorter one, or attach it as a file."


def tell(tx: Tx, arrival: Arrival, disposition: Disposition, *, every_time: bool = False) -> None:
    """Post the notice for a disposition, once for each occasion. `every_time` is for a lack of access."""
    signal, is_person = arrival.signal, not arrival.speaker.bot_ids

    def notice(key: str, text: str, *, private: bool = True) -> None:
        post = Post(
            bot=arrival.bot,
            thread=signal.thread,
            key=key,
            markdown=text,
            recipient=signal.author.id,
            private=private,
        )
        post_once(tx, post)

    match disposition:
        case Disposition.NOT_ADMITTED if every_time:
            notice(f"refused:{signal.id}", NO_ACCESS)
        case Disposition.NOT_ADMITTED if is_person and signal.addressee is Addressee.BOT:
            notice(f"refused:{signal.place.id}:{signal.author.id}", NO_ACCESS)
        case Disposition.RATE_LIMITED if is_person and not recently(tx, arrival, disposition):
            notice(f"flood:{signal.id}", TOO_FAST)
        case Disposition.BOT_LOOP:
            by_people = select(func.max(Receipt.at)).where(
                Receipt.thread == signal.thread, ~col(Receipt.from_bot)
            )
            notice(f"loop:{signal.thread}:{tx.exec(by_people).one()}", PAUSED, private=False)
        case Disposition.TOO_LONG:
            notice(f"long:{signal.id}", TOO_LONG)
        case Disposition.SET_ASIDE if is_person and signal.addressee is Addressee.BOT:
            notice(f"set-aside:{signal.id}", SET_ASIDE)
