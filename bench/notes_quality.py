"""How often search finds the right note, on conversations from LoCoMo (Maharana et al., 2024).

    python bench/notes_quality.py locomo.json

Each conversation is a space, and each of its sittings a note titled with its date. The right notes for a
question are those that the data set's authors gave as its evidence.
"""

import json
import re
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean, median

from bot.notes import Notes
from bot.notes.model import Draft, Provenance


def file_conversation(notes, space, conversation):
    """The path of each sitting's note, by its number."""
    by = Provenance("bench", "Bench", datetime.now(UTC))
    paths = {}
    for name, turns in conversation.items():
        if sitting := re.fullmatch(r"session_(\d+)", name):
            body = "\n".join(f"{turn['speaker']}: {turn['text']}" for turn in turns)
            paths[int(sitting[1])] = notes.file(
                space, Draft(conversation[f"{name}_date_time"], body), by
            ).path
    return paths


def ask_all(notes, space, sample):
    """For each question: whether the first hit is right, the share of right notes found, and the time."""
    paths = file_conversation(notes, space, sample["conversation"])
    for question in sample["qa"]:
        right = {paths.get(int(n)) for n in re.findall(r"D(\d+):", " ".join(question.get("evidence", [])))}
        if right:
            started = time.perf_counter()
            found = [hit.path for hit in notes.search(space, question["question"])]
            seconds = time.perf_counter() - started
            yield bool(right & set(found[:1])), len(right & set(found)) / len(right), seconds


def report(name, results):
    first, recall, seconds = zip(*results, strict=True)
    print(
        f"{name}: {len(results)} questions, hit@1 {mean(first):.3f}, recall@10 {mean(recall):.3f}, "
        f"median {median(seconds) * 1000:.0f} ms",
        flush=True,
    )


def main(file):
    results = []
    with tempfile.TemporaryDirectory() as root:
        notes = Notes(Path(root))
        for number, sample in enumerate(json.loads(Path(file).read_text()), 1):
            these = list(ask_all(notes, f"conversation-{number}", sample))
            report(f"conversation {number}", these)
            results += these
        notes.close()
    report("all", results)


if __name__ == "__main__":
    main(*sys.argv[1:])
