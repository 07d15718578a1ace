"""What GitHub and Linear share: events come as signed webhooks, and all that the bot says is a comment.

`connector` is a whole connector but for the platform's own part, which is a `Tracker`. `comments` makes the
model's Markdown harmless, `mentions` finds whom a comment is for, and `approvals` stands in for buttons.
"""
