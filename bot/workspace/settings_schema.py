"""The keys of a Claude Code settings file whose types we know.

Claude Code drops a whole file, deny rules and all, when one of these is of the wrong type.
"""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt, model_validator
from pydantic.alias_generators import to_camel

Mode = Literal["default", "manual", "acceptEdits", "dontAsk", "plan", "auto", "bypassPermissions"]


class Open(BaseModel):
    """The defaults are never used: they only make a key optional, where null is not allowed."""

    model_config = ConfigDict(extra="allow", strict=True, alias_generator=to_camel)


class Permissions(Open):
    allow: list[str] = []
    ask: list[str] = []
    deny: list[str] = []
    default_mode: Mode = "default"
    additional_directories: list[str] = []
    disable_bypass_permissions_mode: Literal["disable"] = "disable"
    disable_auto_mode: Literal["disable"] = "disable"


class Hook(Open):
    type: Literal["command", "prompt", "agent", "http", "mcp_tool"]
    command: str = ""
    prompt: str = ""
    url: str = ""
    timeout: PositiveFloat = 1

    @model_validator(mode="after")
    def _has_its_action(self) -> Self:
        needed = {"command": "command", "prompt": "prompt", "agent": "prompt", "http": "url"}.get(self.type)
        if needed and needed not in self.model_fields_set:
            raise ValueError(f"A hook of type {self.type} needs a `{needed}`. Add it.")
        return self


class HookGroup(Open):
    matcher: str = ""
    hooks: list[Hook]


class Network(Open):
    allowed_domains: list[str] = []
    denied_domains: list[str] = []
    allow_unix_sockets: list[str] = []
    allow_all_unix_sockets: bool = False
    allow_local_binding: bool = False
    http_proxy_port: int = 0
    socks_proxy_port: int = 0


class Filesystem(Open):
    allow_read: list[str] = []
    allow_write: list[str] = []
    deny_read: list[str] = []
    deny_write: list[str] = []


class Sandbox(Open):
    enabled: bool = True
    fail_if_unavailable: bool = False
    auto_allow_bash_if_sandboxed: bool = False
    allow_unsandboxed_commands: bool = False
    enable_weaker_nested_sandbox: bool = False
    excluded_commands: list[str] = []
    network: Network = Network()
    filesystem: Filesystem = Filesystem()


class SettingsFile(Open):
    permissions: Permissions = Permissions()
    sandbox: Sandbox = Sandbox()
    hooks: dict[str, list[HookGroup]] = {}
    env: dict[str, Any] = {}
    model: str = ""
    agent: str = ""
    language: str = ""
    output_style: str = ""
    api_key_helper: str = ""
    cleanup_period_days: PositiveInt = 1
    always_thinking_enabled: bool = False
    auto_memory_enabled: bool = False
    disable_all_hooks: bool = False
    enable_all_project_mcp_servers: bool = False
    include_co_authored_by: bool = False
    include_git_instructions: bool = False
    respect_gitignore: bool = False
    spinner_tips_enabled: bool = False
    available_models: list[str] = []
    claude_md_excludes: list[str] = []
    company_announcements: list[str] = []
    enabled_mcpjson_servers: list[str] = []
    disabled_mcpjson_servers: list[str] = []
    attribution: dict[str, Any] = {}
    enabled_plugins: dict[str, Any] = {}
    extra_known_marketplaces: dict[str, Any] = {}
    status_line: dict[str, Any] = {}
