"""A shipped workspace that a test can rewrite."""

import json
from textwrap import dedent

from bot.authoring.init import init_workspace
from bot.workspace import load
from bot.workspace.loader import survey

MANIFEST = "openstation.yaml"
PEOPLE = ".openstation/people.yaml"
CHARTER = ".claude/agents/notes.md"
PROFILE = ".openstation/profiles/member.md"
SETTINGS = ".claude/settings/member.json"
GATE = ".claude/gates/quiet.json"
AGENTS = "agents: {notes: {}}\n"


class Folder:
    def __init__(self, root):
        self.root = root
        init_workspace(root)

    def write(self, file, content):
        if isinstance(content, dict):
            content = json.dumps(content, indent=2)
        path = self.root / file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
        return path

    def read(self, file):
        return (self.root / file).read_text()

    def load(self):
        return load(self.root)

    def problems(self):
        return survey(self.root).problems

    def problem(self):
        [only] = self.problems()
        return only

    def snapshot(self):
        return {path: path.read_bytes() for path in self.root.rglob("*") if path.is_file()}
