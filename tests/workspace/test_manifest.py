import re

import pytest

from bot.workspace import LoadError, load
from tests.support import REPOSITORY
from tests.workspace.folder import AGENTS, CHARTER, GATE, MANIFEST, PEOPLE, PROFILE, SETTINGS


def test_the_examples_in_the_manual_load(folder):
    manifest, people = re.findall(r"```yaml\n(.*?)```", (REPOSITORY / "docs/workspace.md").read_text(), re.S)
    folder.write(MANIFEST, manifest)
    folder.write(PEOPLE, people)

    workspace = folder.load()

    assert workspace.warnings == ()
    assert workspace.manifest.channels["help"].discord == ("123456789012345678",)
    assert workspace.manifest.spaces["community"].budget.per_person.daily == 0.5
    assert workspace.people["maya"].roles == ("admin",)
    assert set(workspace.settings) == {
        f".claude/settings/{name}.json" for name in ("guest", "member", "admin")
    }


def test_every_key_has_its_line(folder):
    folder.write(MANIFEST, "\nagents:\n  notes:\n    channels:\n      - repl\n    profile: member\n")
    folder.write(SETTINGS, {"permissions": {"allow": ["Skill", "Read"], "deny": []}})
    lines = folder.load().lines
    assert lines[MANIFEST, "agents.notes.channels.0"] == 5
    assert lines[MANIFEST, "agents.notes.profile"] == 6
    assert lines[SETTINGS, "permissions.allow.1"] == 5
    assert lines[SETTINGS, "permissions.deny"] == 7
    assert lines[CHARTER, "tools"] == 4
    assert lines[PROFILE, "tools"] == 3


def test_problems_of_every_kind_are_reported_together(folder):
    folder.write(
        MANIFEST,
        """\
        agents:
          notes: {model: opus, profile: membr, default: "true"}
          ghost: {channels: [nowhere]}
        web: {port: 70000}
        """,
    )
    folder.write(PEOPLE, "people:\n  maya: {role: admin}\n")
    folder.write(SETTINGS, "{,}")

    with pytest.raises(LoadError) as refusal:
        folder.load()

    assert {(it.severity, it.file, it.line, it.key) for it in refusal.value.problems} == {
        ("error", MANIFEST, 2, "agents.notes"),
        ("error", MANIFEST, 2, "agents.notes.profile"),
        ("error", MANIFEST, 2, "agents.notes.default"),
        ("error", MANIFEST, 3, "agents.ghost"),
        ("warning", MANIFEST, 3, "agents.ghost.channels.0"),
        ("error", MANIFEST, 4, "web.port"),
        ("error", PEOPLE, 2, "people.maya"),
        ("error", SETTINGS, 1, ""),
    }
    assert (
        "openstation.yaml:2: error: agents.notes: Unrecognized key(s) in object: 'model'. "
        "Behaviour belongs in the charter: move it to .claude/agents/notes.md."
    ) in str(refusal.value).splitlines()


def test_a_missing_manifest_is_a_load_error(tmp_path):
    with pytest.raises(LoadError, match="openstation init"):
        load(tmp_path / "nowhere")


@pytest.mark.parametrize("text", ["", "# soon\n", "agents:\n", "agents: [notes]\n", "spaces: {}\n"])
def test_a_manifest_needs_an_agent(folder, text):
    folder.write(MANIFEST, text)
    assert "At least one agent" in folder.problem().message


DAEMON = "agent: notes, channel: repl, claudeSettings: .claude/settings/guest.json"


@pytest.mark.parametrize(
    ("text", "key", "says"),
    [
        ("chanels: {}", "", "Did you mean 'channels'?"),
        ("slack: {botToken: xoxb-1}", "slack", "Secrets belong in .env"),
        ("spaces: {a: {claude_settings: x}}", "spaces.a", "Did you mean 'claudeSettings'?"),
        (
            "spaces: {a: {budget: {perPerson: {dayly: 1}}}}",
            "spaces.a.budget.perPerson",
            "Did you mean 'daily'?",
        ),
        ("spaces: {a: {}, a: {}}", "spaces.a", "Duplicate key 'a'"),
        ("spaces: [a]", "spaces", "Expected keys and values, but found a list"),
        ('spaces: {a: {public: "false"}}', "spaces.a.public", "without quotes"),
        ("spaces: {a: {public: 1}}", "spaces.a.public", "true or false"),
        ("spaces: {a: {profile: }}", "spaces.a.profile", "has no value"),
        ("spaces: {a: {profile: gest}}", "spaces.a.profile", "Did you mean 'guest'?"),
        ("spaces: {a: {claudeSettings: guest}}", "spaces.a.claudeSettings", "'.claude/settings/guest.json'?"),
        ("spaces: {a: {claudeSettings: ../x.json}}", "spaces.a.claudeSettings", "inside the workspace"),
        ("spaces: {a: {gates: [quiet]}}", "spaces.a.gates.0", ".claude/gates/quiet.json"),
        ("spaces: {a: {reads: [hanbook]}, handbook: }", "spaces.a.reads.0", "Did you mean 'handbook'?"),
        ("spaces: {a: {channels: [eng]}}", "spaces.a.channels.0", "no 'eng' under channels"),
        ("spaces: {a: {channels: repl}, b: {channels: repl}}", "spaces.b.channels.0", "in the space 'a'"),
        ("spaces: {a: {repos: [acme/..]}}", "spaces.a.repos.0", "owner/repository"),
        ("spaces: {../x: }", "spaces.../x", "cannot be a name"),
        ("spaces: {_private: }", "spaces._private", "cannot be a name"),
        ("spaces: {eng: , Eng: }", "spaces.Eng", "differ only in case"),
        ("channels: {a: {reply: mentions}}", "channels.a.reply", "Did you mean 'mention'?"),
        ("channels: {a: {roles: [staff]}}", "channels.a.roles.0", ".openstation/profiles/staff.md"),
        ("channels: {a: {roles: 'member, admin'}}", "channels.a.roles.0", "write a list: [member, admin]"),
        ("channels: {a: {roles: }}", "channels.a.roles", "has no value"),
        ("channels: {a: {agents: [note]}}", "channels.a.agents.0", "Did you mean 'notes'?"),
        ("channels: {a: {slack: eng}}", "channels.a.slack.0", '"#name"'),
        ("channels: {a: {discord: 1.23457E+17}}", "channels.a.discord.0", "all digits"),
        ("channels: {a: {slack: dm}, b: {slack: [C1, dm]}}", "channels.b.slack.1", "in the channel 'a'"),
        ("channels: {a: {github: a/b}, b: {github: A/B}}", "channels.b.github.0", "in the channel 'a'"),
        ("channels: {repl: {slack: C1}}", "channels.repl.slack.0", "the terminal"),
        ("slack: {roles: {member: member}}", "slack.roles.member", "Did you mean 'members'?"),
        ("discord: {roles: {Moderators: admin}}", "discord.roles.Moderators", "a role's id"),
        ("slack: {apiUrl: slack.com}", "slack.apiUrl", "https://"),
        ("discord: {gatewayUrl: 'https://x'}", "discord.gatewayUrl", "wss://"),
        ("providers: {p: {}}", "providers.p.baseUrl", "required"),
        ("providers: {p: {baseUrl: 'http://x:port'}}", "providers.p.baseUrl", "not a URL"),
        (
            "providers: {p: {baseUrl: 'http://x', apiKeyEnv: sk-1}}",
            "providers.p.apiKeyEnv",
            "variable's name",
        ),
        (
            f"daemons: {{weekly-digest: {{{DAEMON}, timezone: Europe/Berln}}}}",
            "daemons.weekly-digest.timezone",
            "'Europe/Berlin'?",
        ),
        (
            f"daemons: {{weekly-digest: {{{DAEMON.replace('notes', 'x')}}}}}",
            "daemons.weekly-digest.agent",
            "under agents",
        ),
        (
            f"daemons: {{weekly-digest: {{{DAEMON.replace('repl', 'x')}}}}}",
            "daemons.weekly-digest.channel",
            "under channels",
        ),
        (
            "daemons: {weekly-digest: {agent: notes, channel: repl}}",
            "daemons.weekly-digest.claudeSettings",
            "required",
        ),
        ("budget: {daily: -1}", "budget.daily", "0 or more"),
        ("budget: {daily: $5}", "budget.daily", "a number"),
        ("budget: {daily: .nan}", "budget.daily", "a number"),
        ("limits: {concurrentTurns: 0}", "limits.concurrentTurns", "1 or more"),
        ("retention: {days: 1.5}", "retention.days", "whole number"),
        ("web: {port: 65536}", "web.port", "at most 65,535"),
        ("web: {host: 'localhost:80'}", "web.host", "host name"),
    ],
)
def test_one_mistake_gets_one_error_with_its_place_and_fix(folder, text, key, says):
    folder.write(MANIFEST, AGENTS + text)
    problem = folder.problem()
    assert (problem.severity, problem.file, problem.line, problem.key) == ("error", MANIFEST, 2, key)
    assert says in problem.message


@pytest.mark.parametrize(
    ("first", "second", "says"),
    [
        ("{default: true}", "{default: true}", "'notes' is already the default"),
        ("{channels: [repl]}", "{channels: [repl]}", "already claimed by 'notes'"),
        ("{}", "{provider: local}", "no 'local' under providers"),
        ("{}", "{roles: [offline]}", ".claude/gates/offline.json"),
    ],
)
def test_a_second_agent_cannot_clash_or_name_what_is_missing(folder, first, second, says):
    folder.write(".claude/agents/other.md", "Help.")
    folder.write(MANIFEST, f"agents:\n  notes: {first}\n  other: {second}\n")
    assert says in folder.problem().message
    assert folder.problem().line == 3


def test_an_agent_role_needs_a_gate_but_no_profile(folder):
    folder.write(MANIFEST, "agents: {notes: {roles: [quiet]}}")
    folder.write(GATE, {"permissions": {"deny": ["WebFetch"]}})
    assert folder.load().gates["quiet"].content == {"permissions": {"deny": ["WebFetch"]}}


def test_a_faulty_entry_is_not_also_reported_as_missing(folder):
    folder.write(MANIFEST, "agents: {notes: {provider: local}}\nproviders: {local: {baseUrl: nope}}")
    assert folder.problem().key == "providers.local.baseUrl"


@pytest.mark.parametrize("channel", ["slack: C1, roles: [guest]", "slack: C1, external: true", "github: a/b"])
def test_outsiders_read_only_public_spaces(folder, channel):
    text = f"""\
        agents: {{notes: }}
        github: {{roles: {{everyone: member}}}}
        channels: {{help: {{{channel}}}}}
        spaces:
          community: {{channels: [help], reads: [handbook], claudeSettings: .claude/settings/guest.json}}
          handbook: {{public: PUBLIC}}
        """
    folder.write(MANIFEST, text.replace("PUBLIC", "true"))
    assert folder.problems() == []
    folder.write(MANIFEST, text.replace("PUBLIC", "false"))
    assert (folder.problem().severity, folder.problem().key) == ("error", "spaces.community.reads.0")


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("agents: {notes: {channels: [later]}}", "not declared"),
        (AGENTS + "channels: {help: {roles: [guest]}}", "Guests are admitted"),
        (AGENTS + "discord: {roles: {everyone: geust}}", "Did you mean 'guest'?"),
    ],
)
def test_doubtful_wiring_loads_with_a_warning(folder, text, says):
    folder.write(MANIFEST, text)
    [warning] = folder.load().warnings
    assert says in warning.message


def test_roles_left_out_differ_from_no_roles(folder):
    folder.write(PEOPLE, "people:\n  maya: {slack: U1}\n  sam: {slack: U2, roles: []}\n")
    people = folder.load().people
    assert (people["maya"].roles, people["sam"].roles) == (None, ())


@pytest.mark.parametrize(
    ("entry", "says"),
    [
        ("sam: {slack: U1}", "already belongs to 'maya'"),
        ("sam: {github: MAYA}", "already belongs to 'maya'"),
        ("sam: {discord: 'sam#1234'}", "all digits"),
        ("sam: {slack: [U2, U3]}", "one piece of text"),
        ("sam: {roles: }", "has no value"),
        ("sam: {profile: boss}", "no profile"),
        ("sam: {claudeSettings: boss.json}", "no settings file"),
        ("sam: {budget: {perPerson: {}}}", "Unrecognized key"),
        ("'slack:U9': {}", "colon"),
    ],
)
def test_people_are_checked_as_strictly(folder, entry, says):
    folder.write(PEOPLE, f"people:\n  maya: {{slack: U1, github: maya}}\n  {entry}\n")
    problem = folder.problem()
    assert (problem.severity, problem.file, problem.line) == ("error", PEOPLE, 3)
    assert says in problem.message
