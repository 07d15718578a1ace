"""GitHub: issues and pull requests as conversations, and the repositories that tasks check out."""

from bot.connectors.github.connector import GitHubConnector
from bot.connectors.github.repository import Repository, repository

__all__ = ["GitHubConnector", "Repository", "repository"]
