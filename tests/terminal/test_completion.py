"""Pressing Tab after `openstation`, in a real shell."""

import subprocess
import sysconfig

import pytest

from tests.support import clean_env, need

pytestmark = pytest.mark.slow

INSTALL_AND_PRESS_TAB = """
openstation --install-completion >&2 && source ~/.bashrc
COMP_WORDS=(openstation no) COMP_CWORD=1
_openstation_completion openstation && echo "${COMPREPLY[@]}"
COMP_WORDS=(openstation notes se) COMP_CWORD=2
_openstation_completion openstation && echo "${COMPREPLY[@]}"
"""


def test_installed_completion_offers_commands_and_subcommands(tmp_path):
    need("bash")
    env = clean_env(tmp_path)
    env["PATH"] = f"{sysconfig.get_path('scripts')}:{env['PATH']}"

    shell = subprocess.run(
        ["bash", "-c", INSTALL_AND_PRESS_TAB], cwd=tmp_path, env=env, capture_output=True, text=True
    )

    assert shell.stdout.splitlines() == ["notes", "search"], shell.stderr
