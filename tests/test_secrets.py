import json
import logging

import pytest

from bot.app.logs import start_logging
from bot.domain.secrets import Secrets


@pytest.mark.parametrize(
    "name", ["SLACK_BOT_TOKEN", "PGPASSWORD", "LOCAL_KEY", "apikey", "AWS_SECRET_ACCESS_KEY", "LISTED"]
)
def test_a_secret_is_masked_in_text_and_inside_json(name):
    secrets = Secrets({name: (value := 'open"sesame\\123')}, also=["LISTED"])

    assert secrets.redact(f"It is {value}.") == "It is [redacted]."
    assert json.loads(secrets.redact(json.dumps({"body": value}))) == {"body": "[redacted]"}


def test_a_password_in_a_url_is_masked_and_ordinary_values_are_not():
    secrets = Secrets({"URL": "postgresql://me:p%40ssw0rd!@db/x", "MONKEY": "a capuchin", "TOKEN": "test"})

    assert secrets.redact("p@ssw0rd!, a capuchin, test") == "[redacted], a capuchin, test"


def test_a_log_line_is_json_with_its_task_and_no_secret_even_in_a_traceback(capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging.root, "level", logging.root.level)
    start_logging(Secrets({"API_KEY": "open-sesame"}), level=logging.WARNING, as_json=True)

    logging.getLogger("bot").error(
        "Failed.", exc_info=ValueError("bad key open-sesame"), extra={"task": "abc"}
    )

    line = json.loads(capsys.readouterr().err)
    assert (line["level"], line["task"], line["message"]) == (
        "error",
        "abc",
        "Failed.\nValueError: bad key [redacted]",
    )
