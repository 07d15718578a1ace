from tests.authoring.conftest import folder

__all__ = ["folder"]
