"""Keys go to the model's endpoint and nowhere else."""

import shutil
import tempfile
from pathlib import Path

import pytest

from bot.engine.contract import CallResult, Ending
from bot.engine.environment import model_access
from bot.engine.scripted import ScriptedModel
from bot.workspace.manifest import Provider
from tests.engine.rig import bash, processes_in
from tests.support import need


@pytest.fixture(autouse=True)
def tokens(rig, monkeypatch):
    rig.environ.update(SLACK_BOT_TOKEN="hunter2-slack", AWS_SECRET_ACCESS_KEY="hunter2-aws")
    rig.write(rig.home / ".bashrc", "export FROM_PROFILE=hunter2-profile")
    monkeypatch.setenv("DISCORD_BOT_TOKEN", "hunter2-discord")


def local(model, **more):
    return Provider.model_validate({"baseUrl": model.url, **more})


async def test_bash_finds_no_token_in_any_environment(rig, model):
    need("bwrap", "socat")
    own = []

    def look(request):
        own.extend(Path(f"/proc/{id}/environ").read_text() for id in processes_in(rig.space))
        return bash(
            "env; cat /proc/*/environ /proc/*/cmdline | tr '\\0' '\\n' | grep -a 'sk-an[t]\\|hunte[r]'; true"
        )

    host = await rig.attempt(rig.brief(tools=None, allow=("Bash",)), look)

    assert "PATH=" in host.outputs[0]
    assert "hunter2" not in rig.seen and model.key not in rig.seen
    assert model.key in "".join(own) and "hunter2" not in "".join(own)


async def test_bash_shares_no_temporary_folder_with_the_machine(rig):
    need("bwrap", "socat")
    shared = Path("/tmp/claude")  # If it exists, Claude Code lets every sandbox write there.
    is_ours = not shared.exists()
    shared.mkdir(exist_ok=True)
    with tempfile.NamedTemporaryFile() as one, tempfile.NamedTemporaryFile(dir=shared) as other:
        attempts = [bash(f"cat {one.name}"), bash(f"date | tee {other.name}")]
        host = await rig.attempt(rig.brief(tools=None, allow=("Bash",)), attempts)
        written = other.read()
    if is_ours:
        shared.rmdir()

    assert (host.results[0], written) == (CallResult.FAILED, b"")


async def test_without_a_sandbox_bash_is_withheld_unless_the_settings_say_otherwise(rig, model):
    programs = rig.outside / "bin"
    programs.mkdir()
    for name in ("bash", "env", "cat"):
        (programs / name).symlink_to(shutil.which(name))
    for name in ("bwrap", "socat"):
        rig.write(programs / name, "#!/bin/sh\necho No permissions >&2; exit 1").chmod(0o755)
    rig.environ["PATH"] = str(programs)
    engine = rig.engine()

    withheld = await rig.attempt(rig.brief(tools=None, allow=("Bash",)), bash("env"), "Done.", engine=engine)
    bare = await rig.attempt(
        rig.brief(tools=None, allow=("Bash",), sandbox={"enabled": False}), bash("env"), engine=engine
    )

    assert "Bash is withheld" in engine.warnings[0] and "No permissions" in engine.warnings[0]
    assert "Bash" not in model.requests[0].tools
    assert withheld.results + bare.results == [CallResult.DENIED, CallResult.RAN]
    assert "hunter2" not in rig.seen and model.key not in rig.seen


async def test_a_provider_gets_its_own_key_and_never_the_default_one(rig, model):
    async with ScriptedModel() as other:
        other.key = rig.environ["LOCAL_KEY"] = "the-local-key"
        rig.environ.update(ANTHROPIC_AUTH_TOKEN="hunter2-bearer", ANTHROPIC_CUSTOM_HEADERS="X-Key: hunter2")
        keyed = await rig.run(rig.brief(provider=local(other, apiKeyEnv="LOCAL_KEY")))
        other.key = "none"
        keyless = await rig.run(rig.brief(provider=local(other)))

    assert (keyed.ending, keyless.ending, model.requests) == (Ending.ANSWERED, Ending.ANSWERED, [])
    sent = str([request.headers for request in other.requests])
    assert "hunter2" not in sent and model.key not in sent


async def test_with_no_key_the_variable_is_named_and_no_process_starts(rig, model, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", rig.environ.pop("ANTHROPIC_API_KEY"))
    engine = rig.engine()

    outcome = await rig.run(engine=engine)

    assert (outcome.ending, outcome.cause) == (Ending.NO_MODEL, "ANTHROPIC_API_KEY is not set.")
    assert not rig.space.exists()
    assert engine.missing_key(local(model, apiKeyEnv="LOCAL_KEY")) == "LOCAL_KEY"
    assert engine.missing_key(local(model)) is None


def test_a_clouds_variables_are_passed_on_only_when_it_is_in_use(rig):
    sign_in = rig.write(rig.home / ".aws/credentials", "")
    assert "AWS_SECRET_ACCESS_KEY" not in model_access(rig.environ, None)

    access = model_access({**rig.environ, "CLAUDE_CODE_USE_BEDROCK": "1"}, None)

    assert access["AWS_SECRET_ACCESS_KEY"] == "hunter2-aws"
    assert access["AWS_SHARED_CREDENTIALS_FILE"] == str(sign_in)
    assert "SLACK_BOT_TOKEN" not in access


async def test_a_model_on_this_machine_is_not_reached_through_the_proxy(rig, model):
    async with ScriptedModel() as proxy:
        rig.environ |= {"HTTP_PROXY": proxy.url, "HTTPS_PROXY": proxy.url, "NO_PROXY": "intranet.example"}
        await rig.run()

    assert (len(model.requests), proxy.requests) == (1, [])
