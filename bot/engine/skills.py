"""The workspace's skills, handed to Claude Code as a plugin that can grant nothing.

A skill's header may allow tools and install hooks. So Claude Code gets a copy with only the harmless keys,
which points back at the skill's own folder for its other files.
"""

import json
import logging
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from bot.workspace.frontmatter import split_frontmatter
from bot.workspace.model import SKILLS
from bot.workspace.text import Unreadable, read_text

log = logging.getLogger(__name__)

_KEPT = (
    *("description", "when_to_use", "argument-hint", "arguments", "disable-model-invocation"),
    *("disallowed-tools", "context", "agent", "model", "effort"),
)


@dataclass(frozen=True)
class Skill:
    """A skill's frontmatter and its text."""

    header: Mapping[str, Any]
    text: str


def read_skills(root: Path) -> dict[str, Skill]:
    skills = {}
    for file in sorted((root / SKILLS).glob("*/SKILL.md")):
        try:
            skills[file.parent.name] = _read(file)
        except Unreadable as error:
            log.warning("The skill %s is left out. %s", file, error)
    return skills


def write_plugin(folder: Path, skills: Mapping[str, Skill]) -> None:
    """Write the skills as a plugin.

    As commands, since Claude Code would tell the model that a skill's files are beside the copy.
    """
    (folder / "commands").mkdir(parents=True)
    for name, skill in skills.items():
        header = {"name": name, **{key: skill.header[key] for key in _KEPT if key in skill.header}}
        # Claude Code ends a header at any `---`, even one inside a value.
        lines = "".join(f"{key}: {json.dumps(value, default=str)}\n" for key, value in header.items())
        lines = lines.replace("---", r"\u002d--")
        (folder / "commands" / f"{name}.md").write_text(f"---\n{lines}---\n{skill.text}", encoding="utf-8")


def with_skills(prompt: str, names: Iterable[str], skills: Mapping[str, Skill]) -> str:
    """Return a prompt with the named skills' text added.

    A charter's `skills` are part of its prompt from the start.
    """
    return "\n\n".join(
        [prompt, *(f"# Skill: {name}\n\n{skills[name].text}" for name in names if name in skills)]
    )


def _read(file: Path) -> Skill:
    front, body = split_frontmatter(read_text(file))
    body = body.replace("${CLAUDE_SKILL_DIR}", str(file.parent))
    header = {"description": body.partition("\n")[0], **_parse(front or "")}
    return Skill(header, f"Base directory for this skill: {file.parent}\n\n{body}")


@lru_cache(maxsize=1024)  # Every turn reads the skills, to see whether they have changed.
def _parse(header: str) -> dict[str, Any]:
    try:
        return dict(yaml.safe_load(header))
    except (yaml.YAMLError, TypeError, ValueError):  # Often an unquoted colon, which Claude Code forgives.
        return dict(re.findall(r"^([\w-]+):[ \t]*(.+)$", header, re.MULTILINE))
