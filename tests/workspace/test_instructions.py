import os

from bot.workspace import read_instructions


def test_instruction_files_are_joined_and_identical_ones_count_once(folder):
    folder.write("CLAUDE.md", "Be kind.\n")
    folder.write("AGENTS.md", b"Be kind.\r\n")
    folder.write(".cursorrules", "Use metric units.")
    assert read_instructions(folder.root) == folder.load().instructions == "Be kind.\n\nUse metric units."


def test_a_link_is_followed_only_within_the_folder(folder):
    space = folder.root / "spaces/general"
    (space / "CLAUDE.md").symlink_to(folder.write(".env", "KEY=secret"))
    (space / "AGENTS.md").symlink_to(folder.write("spaces/general/rules.md", "Be kind.").name)
    assert read_instructions(space) == "Be kind."


def test_whatever_an_agent_left_there_a_turn_can_start(tmp_path, caplog):
    os.mkfifo(tmp_path / "CLAUDE.md")
    (tmp_path / "AGENTS.md").symlink_to("AGENTS.md")
    (tmp_path / "AGENT.md").mkdir()
    (tmp_path / ".cursorrules").write_text("x" * (2**20 + 1))
    assert read_instructions(tmp_path) == read_instructions(tmp_path / "missing") == ""
    assert "1 MB" in caplog.text
