"""Runs in nanobot's own environment, and keeps it on loopback: it has no setting for Slack's address."""

import os
import sys
from functools import partialmethod

import tiktoken
from nanobot.cli.entry import main
from slack_sdk.web.async_client import AsyncWebClient


def stay_on_loopback(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect"):
        address = arguments[:1] if event == "socket.getaddrinfo" else arguments[1]
        if isinstance(address, tuple) and address[0] not in ("127.0.0.1", "localhost", None):
            raise OSError(f"The benchmark does not let nanobot reach {address[0]}.")


def no_tokenizer(name):
    """It would be downloaded. Without it nanobot estimates from a text's length, which is quicker."""
    raise LookupError(name)


sys.addaudithook(stay_on_loopback)
tiktoken.get_encoding = no_tokenizer
AsyncWebClient.__init__ = partialmethod(AsyncWebClient.__init__, base_url=os.environ["SLACK_API_URL"])
main()
