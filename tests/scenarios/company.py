"""A workspace with staff and guests, and scenarios run on it inside the test's process."""

import json
from textwrap import dedent

from bot.authoring.init import init_workspace
from bot.scenarios.files import read_scenarios
from bot.scenarios.run import run
from bot.workspace import load

FILE = ".openstation/tests/ours.yaml"
MANIFEST = """\
agents:
  notes: {default: true, claudeSettings: .claude/settings/member.json}
channels:
  eng:
    slack: "#eng"
    roles: [member, admin]
  help:
    discord: 123456789012345678
    roles: [guest, member, admin]
spaces:
  eng:
    channels: [eng, repl]
    reads: [handbook]
  community:
    channels: [help]
    profile: guest
    claudeSettings: .claude/settings/guest.json
  handbook: {public: true}
"""
PEOPLE = """\
people:
  ada: {roles: [admin], profile: admin, claudeSettings: .claude/settings/admin.json}
"""


class Company:
    def __init__(self, root):
        self.root = root
        init_workspace(root)
        self.write("openstation.yaml", MANIFEST)
        self.write(".openstation/people.yaml", PEOPLE)

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(dedent(content) if isinstance(content, str) else json.dumps(content, indent=2))
        return file

    def change(self, path, old, new):
        text = (self.root / path).read_text()
        assert old in text
        self.write(path, text.replace(old, new, 1))

    def problems(self, scenarios):
        self.write(FILE, scenarios)
        return [str(each).removeprefix(f"{FILE}:") for each in read_scenarios(load(self.root))[1]]

    async def run(self, scenarios):
        """The results, by name."""
        self.write(FILE, scenarios)
        workspace = load(self.root)
        scenarios, problems = read_scenarios(workspace, [FILE])
        assert problems == []
        results = []
        await run(workspace, scenarios, None, results.append)
        return {result.name: result for result in results}

    def blamed(self, failure):
        """The file, and the text of the line, of each cause."""
        return [
            (cause.file, (self.root / cause.file).read_text().split("\n")[cause.line - 1].strip(' ",'))
            for cause in failure.causes
        ]


def failures(results):
    return [failure.message for result in results.values() for failure in result.failures]
