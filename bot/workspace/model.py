"""A loaded workspace: one frozen value, in which every name that is used exists."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from bot.workspace.extensions import Extensions
from bot.workspace.manifest import Manifest, Person
from bot.workspace.pack_model import PACKS, Pack
from bot.workspace.workflow_model import Workflow

MANIFEST = "openstation.yaml"
PEOPLE = ".openstation/people.yaml"
STATE = ".openstation/state"
SPACES = "spaces"
DAEMONS = ".agents/daemons"
SKILLS = ".claude/skills"
RULES = ".claude/rules"
COMMANDS = ".claude/commands"
CHARTERS = ".claude/agents"
SETTINGS = ".claude/settings"
GATES = ".claude/gates"
PROFILES = ".openstation/profiles"
MCP = ".mcp.json"
INSTRUCTION_FILES = ("CLAUDE.md", "AGENTS.md", "AGENT.md", ".cursorrules")


@dataclass(frozen=True)
class Problem:
    """An error or a warning at one line of one file."""

    severity: Literal["error", "warning"]
    file: str  # Relative to the workspace, like every `file` here.
    line: int
    key: str
    message: str  # The cause, then the fix.

    def __str__(self) -> str:
        key = f"{self.key}: " if self.key else ""
        return f"{self.file}:{self.line}: {self.severity}: {key}{self.message}"


class Skipped(Problem):
    """A fault that a station serves around, leaving that part out. Only `check` takes it for an error."""


@dataclass(frozen=True)
class Charter:
    """An agent's file in `.claude/agents/`: its prompt, tools and model."""

    name: str
    file: str
    description: str
    prompt: str
    tools: tuple[str, ...] | None = None  # None means all.
    disallowed_tools: tuple[str, ...] = ()
    model: str | None = None
    max_turns: int | None = None
    effort: str | None = None
    skills: tuple[str, ...] = ()
    mcp_servers: Mapping[str, Any] = field(default_factory=dict)  # Those that it defines itself.


@dataclass(frozen=True)
class Profile:
    """How an agent behaves toward one kind of speaker: more prompt, and the tools on offer."""

    name: str
    file: str
    prompt: str
    tools: tuple[str, ...]
    model: str | None = None


@dataclass(frozen=True)
class Settings:
    """A Claude Code settings file or a gate, as written."""

    file: str
    content: Mapping[str, Any]


@dataclass(frozen=True)
class Instruction:
    """A rule, an imported file or a command. A turn gets it unless its settings deny one of `paths`."""

    file: str
    text: str
    paths: tuple[str, ...] = ()  # Its own and its importers', each as named and with links resolved.
    space: str | None = None  # None means every turn.


@dataclass(frozen=True)
class Orders:
    """A daemon's `DAEMON.md`: what starts it, and what it is to do."""

    id: str
    file: str
    purpose: str
    routines: tuple[str, ...]
    policy: str
    watch: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()  # Prose for the model. Only settings enforce.
    schedule: str | None = None
    references: str | None = None  # The folder of them that its runs may read, from the workspace's root.
    commit: str | None = None  # For a daemon with a `repo`: where these are from. With none, it does not run.
    fault: str | None = None  # Why they are not the repository's latest.
    is_unfetched: bool = False  # This machine has yet to learn what the repository says.


@dataclass(frozen=True)
class Workspace:
    """Everything that a workspace's files say, loaded and checked."""

    root: Path  # Absolute, with links resolved.
    manifest: Manifest
    people: Mapping[str, Person] = field(default_factory=dict)
    charters: Mapping[str, Charter] = field(default_factory=dict)
    """By name. Each manifest agent's is here under the agent's name."""
    profiles: Mapping[str, Profile] = field(default_factory=dict)
    settings: Mapping[str, Settings] = field(default_factory=dict)
    """By each `claudeSettings` value, as it was written."""
    gates: Mapping[str, Settings] = field(default_factory=dict)
    mcp_servers: Mapping[str, Any] = field(default_factory=dict)  # From `.mcp.json`.
    daemons: Mapping[str, Orders] = field(default_factory=dict)  # Wired in the manifest or not.
    workflows: Mapping[str, Workflow] = field(default_factory=dict)  # Its own, not the shipped ones.
    instructions: str = ""
    warnings: tuple[Problem, ...] = ()
    lines: Mapping[tuple[str, str], int] = field(default_factory=dict)
    """The line of every key in every file: `lines["openstation.yaml", "agents.notes.profile"]`.

    A list's items count from 0: `lines[".claude/settings/admin.json", "permissions.allow.2"]`.
    """
    extensions: Extensions = field(default_factory=Extensions)
    more_instructions: tuple[Instruction, ...] = ()  # Rules, imports and `.claude/CLAUDE.md`.
    commands: Mapping[str, Instruction] = field(default_factory=dict)
    sought: tuple[str, ...] = ()  # Where those were looked for, for a reload to watch.
    packs: Mapping[str, Pack] = field(default_factory=lambda: dict(PACKS))  # The shipped ones and its own.

    @cached_property
    def people_by_id(self) -> Mapping[str, Mapping[str, str]]:
        """For each platform, people's names by the canonical spelling of their id there."""
        return {
            platform: {
                spec.canonical(id): name for name, each in self.people.items() if (id := each.id_on(platform))
            }
            for platform, spec in self.extensions.platforms.items()
        }
