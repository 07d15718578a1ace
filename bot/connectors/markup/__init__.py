"""The model's Markdown, as messages that read well on a chat platform and ping nobody.

`blocks.read` flattens one parse into lines. `slack` and `discord` each say how a line is written there, and
`splitter` packs the lines into messages. Connectors import only those two.
"""
