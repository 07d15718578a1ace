"""The command's entry. It sets the interpreter up for a quick start before anything heavy is imported."""

import atexit
import gc
import os


def main() -> None:
    # Importing makes many objects and little garbage, and looking for some is a quarter of the start-up.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # Nor is there any use in looking on the way out.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # Or it reads every installed package's metadata.

    from bot.cli import main as cli

    cli.main()


if __name__ == "__main__":
    main()
