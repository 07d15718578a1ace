"""Checkouts: a repository in a space, and the way from its commits to the remote.

The agent can rewrite all of its checkout, `.git` included, so the station never runs git there. It runs `git`
only in the state folder: in the space's `mirror` of the remote, and in scratch repositories beside that. A
`checkout` is built in one and copied into the space. To push, its object files are copied out into another.
Whatever touches the space goes through `bot.domain.nofollow`, which follows no link.
`sweeping` removes old checkouts.
"""

from bot.repos.checkout import Checkout, latest_checkout
from bot.repos.git import Remote
from bot.repos.mirror import Mirror
from bot.repos.sweeping import sweep

__all__ = ["Checkout", "Mirror", "Remote", "latest_checkout", "sweep"]
