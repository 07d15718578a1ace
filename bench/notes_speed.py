"""How long searching and filing take as one space grows.

    python bench/notes_speed.py 10000 100000

Notes have 30 to 150 words, drawn with Zipf's law from 30,000 made-up ones. None is a stop word, so queries
drawn the same way often hold a word that most notes have, which is the slow case.
"""

import itertools
import random
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

from bot.authoring.init import init_workspace
from bot.notes import Notes
from bot.notes.model import Changes, Draft, Provenance

ROUNDS = 200

rng = random.Random(1)
WORDS = ["".join(rng.choices("bcdfgklmnprtvzaiou", k=rng.randint(5, 9))) for _ in range(30_000)]
ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def text(words):
    return " ".join(rng.choices(WORDS, cum_weights=ZIPF, k=words))


def body():
    return "\n".join(text(15) for _ in range(rng.randint(2, 10)))


def write_by_hand(folder, number):
    kind = rng.choice(["note", "decision", "problem"])
    (folder / f"note-{number}.md").write_text(f"---\ntype: {kind}\ntitle: {text(6)}\n---\n\n{body()}\n")


def measure(root, count):
    times = {}

    @contextmanager
    def timed(name):
        started = time.perf_counter()
        yield
        times.setdefault(name, []).append((time.perf_counter() - started) * 1000)

    init_workspace(root)
    folder = root / "spaces/general/okf/issues"
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        write_by_hand(folder, number)
    notes, by = Notes(root), Provenance("bench", "Bench", datetime.now(UTC))
    with timed("first indexing"):
        notes.search("general", "")
    with timed("first filing, which lists every note"):
        notes.file("general", Draft(text(6), body()), by)
    for number in range(ROUNDS):
        with timed("search"):
            notes.search("general", text(rng.randint(1, 8)))
        with timed("search by type"):
            notes.search("general", text(rng.randint(1, 8)), type="decision")
        with timed("filing"):
            filed = notes.file("general", Draft(text(6), body()), by, key=str(number))
    for number in range(ROUNDS // 10):
        write_by_hand(folder, number)
        with timed("search after an outside edit"):
            notes.search("general", text(rng.randint(1, 8)))
        with timed("filing after an outside edit"):
            notes.file("general", Draft(text(6), body()), by)
        with timed("update"):
            notes.update("general", filed.path, Changes(body=body()), by)
    found = 0
    for number in rng.sample(range(count), ROUNDS):
        remembered = rng.sample((folder / f"note-{number}.md").read_text().split("\n\n")[1].split(), 5)
        found += f"okf/issues/note-{number}.md" in [
            hit.path for hit in notes.search("general", " ".join(remembered))
        ]
    print(f"  five of a note's words put it in the first ten {found} times in {ROUNDS}")
    for _ in range(5):
        notes.close()  # It loses its watch, and must look at every file.
        with timed("search with a scan"):
            notes.search("general", text(rng.randint(1, 8)))
        with timed("`openstation notes search`"):
            command = [sys.executable, "-m", "bot", root, "notes", "search", text(4), "--json"]
            subprocess.run(command, check=True, capture_output=True)
    notes.close()
    return times


def main(counts):
    for count in map(int, counts or ["10000"]):
        with tempfile.TemporaryDirectory() as root:
            print(f"{count:,} notes: median and 95th percentile, in ms")
            for name, times in measure(Path(root), count).items():
                print(
                    f"  {name:40}{median(times):10.1f}{sorted(times)[len(times) * 95 // 100]:10.1f}",
                    flush=True,
                )


if __name__ == "__main__":
    main(sys.argv[1:])
