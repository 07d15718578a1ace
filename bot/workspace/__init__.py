"""Loads a workspace's files into one frozen `Workspace`, or reports every problem with them."""

from bot.workspace.environment import read_environment
from bot.workspace.instructions import read_instructions
from bot.workspace.loader import LoadError, load
from bot.workspace.model import Problem, Workspace

__all__ = ["LoadError", "Problem", "Workspace", "load", "read_environment", "read_instructions"]
