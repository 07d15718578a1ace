"""Where each released name has gone.

`MOVED` goes by old module and old name. A new home is `module:name`, or only the module if the name is the
same. `*` stands for the rest of a module that was renamed. `MEMBERS` has the old members of classes, by the
module that defines the class today.
"""

from bot.compat import moved_edges, moved_platforms

MOVED: dict[str, dict[str, str]] = {
    "bot.engine.contract": {"Fate": "bot.engine.contract:CallResult"},
    "bot.policy.admission": {"admit": "bot.policy.admission:refusal_reason"},
    "bot.policy.model": {"Brief": "bot.policy.model:TurnConfig"},
    "bot.privacy.holdings": {"Subject": "bot.privacy.subject"},
    "bot.store.workers": {"living": "bot.store.workers:live_worker_ids"},
    "bot.turns.standing": {"keyboard_author": "bot.policy.admission", "speaker_of": "bot.policy.admission"},
    "bot.workspace.workflows.schemas": {"Misfit": "bot.workspace.workflows.schemas:SchemaMismatch"},
}

MEMBERS: dict[str, dict[str, str]] = {}

for _part in (moved_edges, moved_platforms):
    for _table, _more in ((MOVED, _part.MOVED), (MEMBERS, _part.MEMBERS)):
        for _module, _names in _more.items():
            _table.setdefault(_module, {}).update(_names)
