import pytest

from bot.notes import record as record_module

FACTS = {
    "launch.md": "# We launch on Friday\nQA needs the rest of the week.",
    "wifi.md": "# Office network\nThe guest wifi password is tulip42.",
    "kuendigung.md": "# Kündigung\nDie Frist ist drei Monate.",
}
ANSWERED = {
    "When do we launch?": "launch.md",
    "what's the launch date": "launch.md",
    "Hi all! I have a visitor from Lisbon sitting in reception. What is the wifi password? Thanks": "wifi.md",
    "We launch on Monday now.": "launch.md",
    "Thanks all. After today's review with legal, we launch on the first Tuesday of March.": "launch.md",
    "Wie ist die Frist für Kündigungen?": "kuendigung.md",
}
UNANSWERED = [
    "",
    "hi",
    "thanks, that helped 🎉",
    "danke!",
    "Have a good Friday everyone",
    "Is it going to rain on Friday?",
    "My daughter forgot her school password again",
    "What is the capital of France?",
    "I am at the dentist on Friday",
    "The launch of the rocket was on television",
    "see https://example.com/launch/friday",
]


@pytest.mark.parametrize("others", [0, pytest.param(500, marks=pytest.mark.slow)])
def test_a_turn_opens_with_hits_only_where_they_match_well(record, monkeypatch, others):
    monkeypatch.setattr(record_module, "OPENING_SECONDS", 60)
    for path, text in FACTS.items():
        record.write(path, text)
    for n in range(others):
        record.write(f"{n}.md", f"The {['office', 'guest', 'week'][n % 3]} report is number {n}.")

    def opens_with(message):
        return [hit.path for hit in record.notes.well_matched("eng", message)]

    assert {message: opens_with(message) for message in ANSWERED} == {
        m: [path] for m, path in ANSWERED.items()
    }
    assert list(filter(opens_with, UNANSWERED)) == []
    both = opens_with("What is the wifi password, and when is the launch?")
    assert sorted(both) == ["launch.md", "wifi.md"]


def test_the_excerpt_has_what_follows_the_match_and_a_successors_words(record, monkeypatch):
    monkeypatch.setattr(record_module, "OPENING_SECONDS", 60)
    filler = "Nothing much is on this line.\n" * 40
    record.write("guide.txt", f"{filler}Rotating the signing key\nOne.\nTwo.\nThree.\nRun keyctl.\n{filler}")
    old = record.file("Backups run nightly")
    record.file("New schedule", "It changed.\nThey are hourly.", supersedes=old)

    [guide] = record.notes.well_matched("eng", "How do I rotate the signing key?")
    [schedule] = record.notes.well_matched("eng", "Do backups run nightly?")

    assert "Rotating the signing key One. Two. Three. Run keyctl." in guide.snippet[:250]
    assert schedule.snippet == "It changed. They are hourly."
