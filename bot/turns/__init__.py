"""One run of the agent on one speaker's mail.

A nudge reaches the `runner`, which begins a turn (`lifecycle`), finds the speaker's `standing`, checks the
`budgets`, gathers `context` and runs the engine. The `host` answers the engine meanwhile, with `approvals`
and the station's `tools`. `endings` turns what came of it into a post, in the transaction that ends the turn.
"""
