"""A workspace with a staff Slack and a public Discord, for tests of policy and of the reports on it."""

import json

from bot.domain.signals import Author, Place
from bot.policy.admission import identify
from bot.policy.places import locate
from bot.workspace import load

MANIFEST = """\
agents:
  notes:
    default: true
    claudeSettings: .claude/settings/member.json
  reviewer:
    channels: [review]
    profile: admin
    roles: [offline]
    provider: local
channels:
  eng: {slack: ["#eng", C2], bots: [B1], agents: [reviewer]}
  review: {slack: C3}
  board: {slack: C9, roles: [admin]}
  partners: {slack: C4, external: true}
  dms: {slack: dm}
  rest: {slack: "*"}
  api: {github: acme/api}
  help:
    discord: 100
    roles: [guest, member, admin]
spaces:
  eng: {channels: [eng, repl], reads: [handbook]}
  personal: {channels: [dms, rest], reads: [eng, handbook]}
  community:
    channels: [help]
    profile: guest
    claudeSettings: .claude/settings/guest.json
    gates: [no-fetch]
    reads: [handbook]
  handbook: {public: true}
slack:
  roles: {members: member, guests: guest}
discord:
  roles: {everyone: guest, "7": member}
providers:
  local: {baseUrl: "http://127.0.0.1:9"}
"""
PEOPLE = """\
people:
  maya:
    slack: U1
    discord: 1
    github: Maya
    roles: [admin]
    profile: admin
    claudeSettings: .claude/settings/admin.json
  sam: {slack: U2}
  eve: {slack: U3, roles: [], claudeSettings: .claude/settings/admin.json}
"""
SEARCH, FILE = "mcp__station__note_search", "mcp__station__note_file"


def permissions(**rules):
    return json.dumps({"permissions": rules}, indent=2)


DAEMON = (
    '---\nid: weekly-digest\npurpose: Sum up.\nroutines: [List it]\nschedule: "0 9 * * 1"\n---\nBe brief.'
)

FILES = {
    "openstation.yaml": MANIFEST,
    "CLAUDE.md": "Workspace words.\n",
    ".mcp.json": '{"mcpServers": {"wiki": {"command": "wiki"}}}',
    ".openstation/people.yaml": PEOPLE,
    ".openstation/profiles/guest.md": "---\ntools: [Read]\nmodel: haiku\n---\nGuest words.\n",
    ".openstation/profiles/member.md": "---\ntools: [Read, Edit, Agent]\n---\nMember words.\n",
    ".openstation/profiles/admin.md": '---\ntools: ["*"]\n---\nAdmin words.\n',
    ".claude/agents/notes.md": "---\ntools: Read, Edit, Task, Bash(git:*)\n---\nCharter words.\n",
    ".claude/agents/reviewer.md": "---\nname: reviewer\nmodel: opus\ndisallowedTools: Write\n---\nReview.\n",
    ".claude/settings/guest.json": permissions(allow=[SEARCH], defaultMode="dontAsk"),
    ".claude/settings/member.json": permissions(allow=[SEARCH, FILE], deny=["Bash(rm:*)"]),
    ".claude/settings/admin.json": permissions(allow=[SEARCH, FILE, "Bash"], defaultMode="acceptEdits"),
    ".agents/daemons/weekly-digest/DAEMON.md": DAEMON,
    ".claude/gates/offline.json": permissions(deny=["WebSearch"]),
    ".claude/gates/no-fetch.json": permissions(deny=["WebFetch"]),
}


def company(root, *edits):
    """Write the workspace and load it. An edit is (file, old text, new text)."""
    files = dict(FILES)
    for file, old, new in edits:
        assert old in files[file]
        files[file] = files[file].replace(old, new, 1)
    for file, text in files.items():
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).write_text(text)
    return load(root)


def channel(workspace, name):
    return locate(workspace, Place("repl", name))


def on_slack(workspace, id, group="members", bot=None):
    return identify(workspace, "slack", Author(id, id, frozenset({group}), frozenset([bot] if bot else [])))
