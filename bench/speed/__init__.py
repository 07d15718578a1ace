"""The speed of the real `openstation serve`, with Slack and the model on loopback."""
