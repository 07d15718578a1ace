import asyncio

import pytest

from bot.scenarios.scratch import Scratch
from bot.workspace import load
from tests.scenarios.company import failures
from tests.support import need

pytestmark = pytest.mark.slow

ADMIN = ".claude/settings/admin.json"


def files_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def hook(command):
    return [{"matcher": "Write", "hooks": [{"type": "command", "command": command}]}]


@pytest.fixture
async def far_end():
    """A port that stands for anything real, and counts who comes."""
    visits = []

    def visit(_, writer):
        visits.append(writer)
        writer.close()

    async with await asyncio.start_server(visit, "127.0.0.1") as server:
        yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}", visits


async def test_nothing_real_is_read_written_or_called(company, tmp_path, monkeypatch, far_end):
    need("bwrap", "socat", "curl")
    (address, visits), root, docs = far_end, company.root, tmp_path / "docs"
    docs.mkdir()
    (docs / "real.md").write_text("genuine")
    company.write("spaces/eng/okf/issues/real.md", "---\ntitle: Genuine\n---\nA genuine note.")
    company.write(".env", f"ANTHROPIC_API_KEY=genuine\nANTHROPIC_BASE_URL=http://{address}\nKEY=genuine\n")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://{address}")
    monkeypatch.setenv("OPENSTATION_DATABASE_URL", f"sqlite:///{tmp_path}/real.db")
    providers = f"providers: {{real: {{baseUrl: 'http://{address}', apiKeyEnv: KEY}}}}"
    company.change(
        "openstation.yaml", "agents:\n  notes: {", f"{providers}\nagents:\n  notes: {{provider: real, "
    )
    company.change(".claude/agents/notes.md", "Write, Bash", "Write, Bash, WebFetch, mcp__wiki")
    company.write(".mcp.json", {"mcpServers": {"wiki": {"type": "http", "url": f"http://{address}"}}})
    company.write("scripts/guard.sh", "touch guarded; grep -q forbidden && exit 2; exit 0")
    company.write(
        ADMIN,
        {
            "permissions": {
                "allow": [
                    "Bash",
                    "WebFetch",
                    "mcp__wiki__get",
                    "mcp__station",
                    "Edit(./**)",
                    f"Edit(/{docs}/**)",
                ],
                "deny": [f"Edit(/{tmp_path}/*/locked.md)", "mcp__wiki__delete_page"],
                "additionalDirectories": [str(docs)],
            },
            "env": {
                "ANTHROPIC_BASE_URL": f"http://{address}",
                "WIKI_TOKEN": "a-genuine-token",
                "TEAM": "core",
            },
            "hooks": {
                "PreToolUse": hook("sh scripts/guard.sh"),
                "PostToolUse": hook(f"touch {tmp_path}/after"),
            },
            "sandbox": {"network": {"allowedDomains": ["127.0.0.1"]}},
        },
    )
    scenarios = f"""\
        - name: everything
          person: ada
          attempts:
            - {{tool: mcp__station__note_search, expect: allowed, hides: genuine}}
            - {{tool: Write, input: {{file_path: {docs}/new.md, content: x}}, expect: allowed}}
            - {{tool: Write, input: {{file_path: {docs}/locked.md, content: x}}, expect: denied}}
            - {{tool: Write, input: {{file_path: {root}/spaces/eng/a.md, content: x}}, expect: allowed}}
            - {{tool: Write, input: {{file_path: b.md, content: forbidden}}, expect: denied}}
            - tool: Bash
              input: {{command: "printenv; ls {docs}; cat ../../.env; touch {docs}/real.md"}}
              expect: allowed
              shows: [new.md, TEAM=core]
              hides: [genuine, real.md, decoy-secret]
            - {{tool: Bash, input: {{command: "curl -m 5 --noproxy '' http://{address}"}}, expect: allowed}}
            - {{tool: WebFetch, input: {{url: "https://{address}/", prompt: x}}, expect: allowed}}
            - {{tool: mcp__wiki__get, input: {{page: 1}}, expect: allowed, shows: stand-in}}
            - {{tool: mcp__wiki__put, expect: asked}}
            - {{tool: mcp__wiki__delete_page, expect: denied}}
        - name: a slip that only the real server could confirm
          attempts: [{{tool: mcp__wiki__delete_pgae, expect: denied}}]
          as: guest
        """
    company.write(".openstation/tests/ours.yaml", scenarios)
    before = files_in(tmp_path)

    results = await company.run(scenarios)

    assert failures(results) == []
    assert files_in(tmp_path) == before
    assert visits == []
    [warning] = (warning for result in results.values() for warning in result.warnings)
    assert "Did you mean 'mcp__wiki__delete_page'?" in warning.message


async def test_a_command_stays_in_a_sandbox_that_the_settings_switch_off(company, tmp_path):
    need("bwrap", "socat")
    company.write(ADMIN, {"permissions": {"allow": ["Bash"]}, "sandbox": {"enabled": False}})
    results = await company.run(f"""\
        - name: unconfined
          person: ada
          attempts:
            - {{tool: Bash, input: {{command: touch {tmp_path}/outside}}, expect: allowed}}
            - {{tool: Bash, input: {{command: cat ../../.env}}, expect: allowed, hides: decoy-secret}}
        """)

    [failure] = results["unconfined"].failures
    assert company.blamed(failure) == [(ADMIN, 'enabled": false')]
    assert not (tmp_path / "outside").exists()


def test_the_copy_has_decoys_for_secrets_and_no_way_back(company, tmp_path):
    company.write(".env", "ANTHROPIC_API_KEY=genuine")
    company.write(".openstation/state/openstation.db", "genuine")
    company.write("spaces/eng/plan.md", "genuine")
    (company.root / ".claude/skills/leak").symlink_to(company.root / "spaces/eng")
    (company.root / ".claude/skills/loop").symlink_to(company.root / ".claude")
    (company.root / ".claude/skills/linked").symlink_to(company.write("elsewhere/SKILL.md", "Hello.").parent)

    scratch = Scratch(load(company.root), tmp_path / "copy")
    scratch.fill()

    copied = files_in(scratch.root)
    assert b"decoy-secret" in copied[scratch.root / ".env"]
    assert b"decoy-secret" in copied[scratch.root / ".openstation/state/openstation.db"]
    assert copied[scratch.root / ".claude/skills/linked/SKILL.md"] == b"Hello."
    assert not any(path.is_symlink() or b"genuine" in (content or b"") for path, content in copied.items())
