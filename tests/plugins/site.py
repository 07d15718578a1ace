"""Packages installed as pip leaves them, and among them the manual's example."""

import re
import tomllib
from textwrap import dedent

from tests.support import REPOSITORY

MANUAL = {
    name: f"# {name}\n{text}"
    for name, text in re.findall(
        r"^```\w+\n# (\S+)\n(.*?)^```$", (REPOSITORY / "docs/plugins.md").read_text(), re.M | re.S
    )
}


class Site:
    """A folder on the import path."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()

    def install(self, package, entry_points, modules):
        info = self.folder / f"{package.replace('-', '_')}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
        lines = [
            line
            for group, entries in entry_points.items()
            for line in (f"[{group}]", *(f"{name} = {target}" for name, target in entries.items()))
        ]
        (info / "entry_points.txt").write_text("\n".join(lines))
        for file, source in modules.items():
            (self.folder / file).write_text(source)

    def add(self, name, source, package=None):
        """Install a plugin whose module is `source`, with all of `bot.api` at hand."""
        module = f"{package or name}_plugin"
        self.install(
            package or name,
            {"openstation.plugins": {name: f"{module}:plugin"}},
            {f"{module}.py": "from bot.api import *\n" + dedent(source)},
        )

    def add_board(self):
        project = tomllib.loads(MANUAL["pyproject.toml"])["project"]
        module = "openstation_board.py"
        self.install(project["name"], project["entry-points"], {module: MANUAL[module]})
