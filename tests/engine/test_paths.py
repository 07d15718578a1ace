"""The walls as station tools see them."""

from pathlib import Path

import pytest

from bot.policy.walls import Walls


@pytest.mark.parametrize(
    ("path", "may_read", "may_write"),
    [
        ("okf/issues/new.md", True, True),
        ("sub/../plan.md", True, True),
        ("CLAUDE.md", True, False),
        ("repo/.Claude/settings.json", True, False),
        ("../handbook/leave.md", True, False),
        ("../../.claude/skills/linked/SKILL.md", True, False),
        ("../../.claude/skills/leak/pay.md", False, False),
        ("../engineering/plan.md", False, False),
        ("door/pay.md", False, False),
        ("door/../../.env", False, False),
        ("/etc/passwd", False, False),
    ],
)
def test_a_path_is_judged_by_where_it_really_leads(rig, path, may_read, may_write):
    hr = rig.write("spaces/hr/pay.md", "").parent
    skills = rig.write(".claude/skills/README.md", "").parent
    (skills / "linked").symlink_to(rig.write(".agents/skills/linked/SKILL.md", "").parent)
    (skills / "leak").symlink_to(hr)
    rig.space.mkdir()
    (rig.space / "door").symlink_to(hr)

    walls = Walls.of(rig.brief(reads=("handbook",)))

    assert (walls.may_read(Path(path)), walls.may_write(Path(path))) == (may_read, may_write)
