"""What a model and a person are given when they search the notes."""

from bot.domain.signals import Author, Place
from bot.engine.scripted import Use
from bot.turns.space_notes import SpaceNotes
from tests.station.harness import on_both

SEARCH = "mcp__station__note_search"


async def test_the_model_is_told_how_to_reach_the_rest_of_a_list(station, claude):
    for day in range(1, 31):
        head = f"type: question\ngenerated: {{by: 'human:maya', at: '2026-03-{day:02}T09:00:00Z'}}"
        station.write(f"spaces/eng/okf/q{day}.md", f"---\n{head}\n---\nWho?")
    asked = {"state": "open", "order": "oldest", "by": station.maya.id}
    claude.will(
        Use(SEARCH, asked), Use(SEARCH, {**asked, "offset": 24}), Use(SEARCH, {"since": "soon"}), "Done."
    )
    await station.start()

    await station.maya.says("@notes list them")

    first, last, refusal = (request.last for request in claude.requests[1:])
    assert first.startswith("okf/q1.md | q1 | question | open | 2026-03-01 | by maya\n  Who?\n")
    assert "22 more: repeat with offset=8." in first
    assert "okf/q30.md" in last
    assert "more" not in last
    assert "since: 'soon' is not a time" in refusal


@on_both
async def test_search_links_to_the_message_and_obeys_the_read_rules(station):
    station.write(".claude/gates/hr.json", {"permissions": {"deny": ["Read(./hr/**)"]}})
    station.manifest["spaces"]["eng"]["gates"] = ["hr"]
    station.write("spaces/eng/hr/a.md", "# Layoffs after the launch")
    await station.start()

    filed = await station.maya.says("@notes !note We launch on Friday")
    [found] = (await station.noor.says("@notes !search launch")).replies

    assert station.link(filed.messages[0]) in found
    assert "maya" in found
    assert "Layoffs" not in found


async def test_opening_hits_are_small_and_a_shown_note_keeps_another_spaces_link_back(station):
    station.manifest["spaces"]["handbook"] = {}
    station.manifest["spaces"]["eng"]["reads"] = ["handbook"]
    source = "{resource: 'https://chat.example/p1', title: Message from Ada, last_modified: 2026-03-04}"
    for number in range(5):
        body = "Parental leave is 20 weeks.\n" + "Более подробно об этом ниже.\n" * 50
        station.write(f"spaces/handbook/{number}.md", f"---\ntitle: Leave\nsources: [{source}]\n---\n{body}")
    await station.start()
    place, maya = Place("slack", station.channels["eng"]), Author(station.maya.id, "maya")
    live = station.live.station
    notes = SpaceNotes(live.notes, live.db, await live.resolver.own_access(place, maya))

    shown = await notes.read("../handbook/0.md")
    hits = await notes.opening_hits("How long is parental leave?")

    assert shown.startswith("**Leave** (`../handbook/0.md`), Ada, 2026-03-04\n\nParental leave is 20 weeks.")
    assert hits.count("| Leave | 2026-03-04 | by Ada\n  Parental leave is 20 weeks.") == 3
    assert len(hits.encode()) <= 1500
    assert "chat.example" not in shown + hits
    assert await notes.opening_hits("thanks!") == ""


async def test_a_guessed_filter_or_supersedes_loses_no_answer_and_no_note(station, claude):
    def file(title, supersedes):
        return Use("mcp__station__note_file", {"title": title, "body": title, "supersedes": supersedes})

    station.write("spaces/eng/okf/launch.md", "---\ntype: decision\n---\nWe launch on Friday.")
    guessed = {"type": "search", "by": "nobody", "since": "Sat 2027-01-02 07:57 Europe/Berlin"}
    searches = [{"query": "launch", **guessed}, {"query": "lease", **guessed}, guessed]
    searches.append({"query": "launch", "type": "search", "as_of": "2001"})
    filings = [file("Zebras", "null"), file("Quinces", "okf/made-up.md")]
    claude.will([*(Use(SEARCH, each) for each in searches), *filings], "Done.")
    await station.start()

    await station.maya.says("@notes go")

    found, *missed, filed, refused = (result.text for result in claude.requests[1].results)
    assert found.startswith("No note matches with those filters.") and "We launch on Friday." in found
    assert all(each.startswith("No note matches. ") and "Friday" not in each for each in missed)
    assert "Nothing was superseded" in filed and "call again without `supersedes`" in refused
    assert list(station.notes_in("eng")) == ["zebras.md"]
