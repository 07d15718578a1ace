"""The shape of `openstation.yaml` and `people.yaml`."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, model_validator
from pydantic.alias_generators import to_camel

from bot.workspace.scalars import (
    Count,
    Dollars,
    Explicit,
    Flag,
    Host,
    HttpUrl,
    Minutes,
    Names,
    Port,
    Section,
    SocketUrl,
    Text,
    TimeZone,
    Variable,
    is_blank,
)


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, alias_generator=to_camel)

    @model_validator(mode="before")
    @classmethod
    def _blank_is_empty(cls, value: Any) -> Any:
        return {} if is_blank(value) else value


class Caps(Strict):
    """US dollars, by UTC day and month."""

    daily: Dollars | None = None
    monthly: Dollars | None = None


class Budget(Caps):
    per_person: Caps | None = None


class Agent(Strict):
    default: Flag = False
    channels: Names = ()
    profile: Text | None = None
    claude_settings: Text | None = None
    roles: Names = ()
    provider: Text | None = None
    budget: Budget | None = None


class Channel(Strict):
    slack: Explicit = ()
    discord: Explicit = ()
    github: Explicit = ()
    linear: Explicit = ()
    roles: Explicit | None = None
    approvers: Explicit = ("admin",)
    reply: Literal["thread", "mention", "always"] = "thread"
    bots: Names = ()
    agents: Names = ()
    external: Flag = False


class Space(Strict):
    channels: Names = ()
    reads: Names = ()
    profile: Text | None = None
    claude_settings: Text | None = None
    gates: Names = ()
    budget: Budget | None = None
    repos: Names = ()
    public: Flag = False


class Slack(Strict):
    mode: Literal["socket", "http"] = "socket"
    roles: Section[Text] = {}
    api_url: HttpUrl = "https://slack.com/api/"


class Discord(Strict):
    roles: Section[Text] = {}
    api_url: HttpUrl = "https://discord.com/api/v10"
    gateway_url: SocketUrl = "wss://gateway.discord.gg/"


class GitHub(Strict):
    roles: Section[Text] = {}
    api_url: HttpUrl = "https://api.github.com"


class Linear(Strict):
    roles: Section[Text] = {}
    api_url: HttpUrl = "https://api.linear.app/graphql"


class Daemon(Strict):
    agent: Text
    channel: Text
    claude_settings: Text
    timezone: TimeZone = "UTC"


class Provider(Strict):
    base_url: HttpUrl
    api_key_env: Variable | None = None


class Limits(Strict):
    concurrent_turns: Count = 16
    turn_minutes: Minutes = 30
    messages_per_minute: Count = 20
    catch_up_hours: Count = 24


class Retention(Strict):
    days: Count


class Web(Strict):
    host: Host = "127.0.0.1"
    port: Port = 7420


class Manifest(Strict):
    agents: Section[Agent]
    channels: Section[Channel] = {}
    """Once loaded, this always holds `repl`."""
    spaces: Section[Space] = {}
    slack: Slack = Slack()
    discord: Discord = Discord()
    github: GitHub = GitHub()
    linear: Linear = Linear()
    daemons: Section[Daemon] = {}
    providers: Section[Provider] = {}
    budget: Budget | None = None
    limits: Limits = Limits()
    retention: Retention | None = None
    web: Web = Web()


class Person(Strict):
    slack: Text | None = None
    discord: Text | None = None
    github: Text | None = None
    linear: Text | None = None
    roles: Explicit | None = None
    """These replace the platform's; left out, the platform's hold."""
    profile: Text | None = None
    claude_settings: Text | None = None
    budget: Caps | None = None


class People(Strict):
    people: Section[Person] = {}
