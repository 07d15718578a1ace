"""The web port: health and webhooks for anyone; metrics, an API and a console for whoever has the token.

`server` lists every route, and `access` turns away requests without the token. Nothing behind the token
changes anything. Handlers get their values from `bot.reports` through a `Source`, and `render` redacts them.
"""
