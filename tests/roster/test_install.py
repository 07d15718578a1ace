import hashlib
import json
import os

import pytest

from bot.authoring.agents import remove_agent
from bot.authoring.changes import ChangeRefused
from bot.authoring.install import install_agents
from tests.support import openstation, sample

COPY = ".claude/agents/critic.md"
SIDECAR = ".claude/agents/.critic.md.sha256"


def charter(text, name="critic"):
    return f"---\nname: {name}\ndescription: Finds fault.\n---\n{text}\n"


@pytest.fixture
def source(tmp_path):
    (tmp_path / "crew").mkdir()
    (tmp_path / "crew/critic.md").write_text(charter("First."))
    return tmp_path / "crew"


@pytest.fixture
def install(folder, source):
    """Install everything from the source, having first given its critic this text."""

    def run(text="First."):
        (source / "critic.md").write_text(charter(text))
        return [str(copy) for copy in install_agents(folder.root, None, source).copies]

    return run


def test_an_unedited_copy_is_refreshed_and_an_edited_one_kept(folder, install):
    assert install() == [f"wrote {COPY}"]
    assert folder.read(SIDECAR).strip() == hashlib.sha256(charter("First.").encode()).hexdigest()
    assert install() == [f"unchanged {COPY}"]
    assert install("Second.") == [f"refreshed {COPY}"]
    assert folder.read(COPY) == charter("Second.")

    folder.write(COPY, charter("Ours."))
    before = folder.snapshot()
    assert install("Third.") == [f"kept {COPY}: it was edited"]
    assert folder.snapshot() == before

    (folder.root / COPY).unlink()
    assert install("Third.") == [f"wrote {COPY}"]


def test_removing_a_copy_takes_its_sidecar_along(folder, install):
    install()

    remove_agent(folder.root, "critic")

    assert not any((folder.root / file).exists() for file in (COPY, SIDECAR))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_other_line_endings_or_another_encoding_are_no_edit(folder, install, encoding):
    install()
    for file in (COPY, SIDECAR):
        folder.write(file, folder.read(file).replace("\n", "\r\n").encode(encoding))
    assert install() == [f"unchanged {COPY}"]
    assert install("Second.") == [f"refreshed {COPY}"]


@pytest.mark.parametrize("text", ["Ours.", "First."])
def test_a_file_with_no_sidecar_is_kept_even_if_it_equals_the_source(folder, install, text):
    folder.write(COPY, charter(text))
    before = folder.snapshot()
    assert install() == install("Second.") == [f"kept {COPY}: it is the workspace's own"]
    assert folder.snapshot() == before


def test_a_refresh_that_was_killed_before_its_sidecar_is_completed(folder, install):
    install()
    folder.write(COPY, charter("Second."))
    assert install("Second.") == [f"unchanged {COPY}"]
    assert install("Third.") == [f"refreshed {COPY}"]


@pytest.mark.parametrize("link", [COPY, SIDECAR])
def test_nothing_is_written_through_a_link(folder, install, tmp_path, link):
    (folder.root / link).symlink_to(tmp_path / "elsewhere")
    assert install() == [f"kept {COPY}: it is a link"]
    assert not (tmp_path / "elsewhere").exists()


@pytest.mark.parametrize("installed_before", [False, True])
def test_a_differently_named_file_with_that_name_wins(folder, install, installed_before):
    if installed_before:
        install()
    ours = ".claude/agents/team/picky.md"
    folder.write(ours, charter("Ours."))
    removed = [f"removed {COPY}: it would hide {ours}"] * installed_before
    assert install() == [f"kept {ours}: it has the same name as critic.md", *removed]
    assert folder.load().charters["critic"].prompt == "Ours."
    assert folder.problems() == []


def test_names_that_cross_in_a_source_give_no_clash_and_settle_at_once(folder, source):
    for file, name in {"critic": "judge", "rival": "judge", "second": "critic"}.items():
        (source / f"{file}.md").write_text(charter(file, name))
    runs = [[copy.action for copy in install_agents(folder.root, None, source).copies] for _ in range(2)]
    assert runs == [["wrote", "kept", "wrote"], ["unchanged", "kept", "unchanged"]]
    assert folder.problems() == []


def test_a_skills_name_is_not_taken(folder, install):
    folder.write(".claude/skills/critic/SKILL.md", "Criticise.")
    assert install() == [f"skipped {COPY}: a skill has this name"]


def test_only_flat_visible_markdown_files_are_charters(source, install):
    (source / "nested.md").mkdir()
    for file in ("README.md", "._critic.md", "critic.txt", "nested.md/deep.md"):
        (source / file).write_text("Text.")
    assert install() == [f"wrote {COPY}"]


def test_installing_mends_a_manifest_whose_charter_was_missing(folder, install):
    folder.write("openstation.yaml", "agents: {critic: {}}")
    install()
    assert folder.problems() == []


@pytest.mark.parametrize(
    ("name", "make", "reason"),
    [
        ("critik", None, "no charter 'critik' in .* Did you mean 'critic'"),
        ("../station/.claude/agents/notes", None, "It has: critic."),
        ("bad", lambda path: path.touch(), "bad.md:1: error: The file is empty"),
        ("bad", lambda path: path.write_text("---\nmaxTurns: few\n---\nGo."), "bad.md:2: error: maxTurns"),
        ("bad", os.mkfifo, "not an ordinary file"),
    ],
)
def test_one_bad_name_or_file_stops_them_all(folder, source, name, make, reason):
    if make:
        make(source / "bad.md")
    before = folder.snapshot()
    with pytest.raises(ChangeRefused, match=reason):
        install_agents(folder.root, ["critic", name], source)
    assert folder.snapshot() == before


def test_the_source_is_the_flag_then_the_variable_then_the_package(folder, source, tmp_path, monkeypatch):
    def installed(source=None):
        return [copy.name for copy in install_agents(folder.root, None, source).copies]

    assert "reviewer" in installed()
    folder.write(".env", f"OPENSTATION_AGENTS_DIR={source}\n")
    assert installed() == ["critic"]
    with pytest.raises(ChangeRefused, match="no charter 'reviewer'"):
        install_agents(folder.root, ["reviewer"])

    monkeypatch.setenv("OPENSTATION_AGENTS_DIR", str(tmp_path / "gone"))
    with pytest.raises(ChangeRefused, match=r"gone: No such file.* Set OPENSTATION_AGENTS_DIR to"):
        installed()
    assert installed(source) == ["critic"]


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("gone", "No such file.* Give --from"),
        ("openstation.yaml", "Not a directory"),
        (".claude", r"no charters directly in .* Did you mean .*/\.claude/agents"),
        (".claude/agents", "the workspace's own file"),
    ],
)
def test_a_source_that_is_no_good_is_reported_with_the_fix(folder, path, reason):
    with pytest.raises(ChangeRefused, match=reason):
        install_agents(folder.root, None, folder.root / path)


def test_published_charters_install_and_a_second_run_changes_nothing(folder):
    sources = sorted({path.parent for path in sample("charters").rglob("*.md") if path.name != "README.md"})[
        :3
    ]
    for source in sources:
        assert "wrote" in {copy.action for copy in install_agents(folder.root, None, source).copies}
    before = folder.snapshot()
    install_agents(folder.root, None, sources[-1])
    assert folder.snapshot() == before
    assert len(folder.load().charters) > len(sources)


def test_the_commands_install_and_export(folder):
    def run(*words):
        return openstation("agents", *words, cwd=folder.root)

    assert run("install", "worker", "worker").stdout == "wrote .claude/agents/worker.md\n"
    worker = {"name": "worker", "file": ".codex/agents/worker.toml", "action": "wrote", "reason": None}
    assert json.loads(run("export", "codex", "--json").stdout)[1] == worker
    assert [run("install", *words).returncode for words in ([], ["worker", "--all"])] == [2, 2]
