"""The shape of `openstation.yaml` and `people.yaml`."""

from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, alias_generator=to_camel)


class Caps(Strict):
    """US dollars, by UTC day and month."""

    daily: float | None = None
    monthly: float | None = None


class Budget(Caps):
    per_person: Caps | None = None


class Agent(Strict):
    default: bool = False
    channels: tuple[str, ...] = ()
    profile: str | None = None
    claude_settings: str | None = None
    roles: tuple[str, ...] = ()
    provider: str | None = None
    budget: Budget | None = None


class Channel(Strict):
    slack: tuple[str, ...] = ()
    discord: tuple[str, ...] = ()
    github: tuple[str, ...] = ()
    linear: tuple[str, ...] = ()
    roles: tuple[str, ...] | None = None
    approvers: tuple[str, ...] = ("admin",)
    reply: Literal["thread", "mention", "always"] = "thread"
    bots: tuple[str, ...] = ()
    agents: tuple[str, ...] = ()
    external: bool = False


class Space(Strict):
    channels: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    profile: str | None = None
    claude_settings: str | None = None
    gates: tuple[str, ...] = ()
    budget: Budget | None = None
    repos: tuple[str, ...] = ()
    public: bool = False


class Slack(Strict):
    mode: Literal["socket", "http"] = "socket"
    roles: Mapping[str, str] = {}
    api_url: str = "https://slack.com/api/"


class Discord(Strict):
    roles: Mapping[str, str] = {}
    api_url: str = "https://discord.com/api/v10"
    gateway_url: str = "wss://gateway.discord.gg/"


class GitHub(Strict):
    roles: Mapping[str, str] = {}
    api_url: str = "https://api.github.com"


class Linear(Strict):
    roles: Mapping[str, str] = {}
    api_url: str = "https://api.linear.app/graphql"


class Daemon(Strict):
    agent: str
    channel: str
    claude_settings: str
    timezone: str = "UTC"


class Provider(Strict):
    base_url: str
    api_key_env: str | None = None


class Limits(Strict):
    concurrent_turns: int = 16
    turn_minutes: float = 30
    messages_per_minute: int = 20


class Retention(Strict):
    days: int


class Web(Strict):
    host: str = "127.0.0.1"
    port: int = 7420


class Manifest(Strict):
    agents: Mapping[str, Agent]
    channels: Mapping[str, Channel] = {}
    """Once loaded, this always holds `repl`."""
    spaces: Mapping[str, Space] = {}
    slack: Slack = Slack()
    discord: Discord = Discord()
    github: GitHub = GitHub()
    linear: Linear = Linear()
    daemons: Mapping[str, Daemon] = {}
    providers: Mapping[str, Provider] = {}
    budget: Budget | None = None
    limits: Limits = Limits()
    retention: Retention | None = None
    web: Web = Web()


class Person(Strict):
    slack: str | None = None
    discord: str | None = None
    github: str | None = None
    linear: str | None = None
    roles: tuple[str, ...] | None = None
    """These replace the platform's; left out, the platform's hold."""
    profile: str | None = None
    claude_settings: str | None = None
    budget: Caps | None = None
