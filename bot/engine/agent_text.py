"""What the main agent writes in one turn: piece by piece for the host, and whole for the answer."""

from bot.engine.contract import Host
from bot.engine.pipe import Frame


class AgentText:
    """Passes the agent's text to the host as it streams, and keeps the last message as the answer."""

    def __init__(self, host: Host) -> None:
        self.answer = ""
        self._host = host
        self._answer_id = ""
        self._gap, self._has_written = "", False

    def stream(self, event: Frame) -> None:
        match event:
            case {"type": "content_block_start"} if self._has_written:
                self._gap = "\n\n"
            case {"delta": {"type": "text_delta", "text": text}} if text:
                self._host.wrote(self._gap + text)
                self._gap, self._has_written = "", True

    def keep(self, message: Frame) -> None:
        """Add a block of a finished message to the answer.

        A message arrives a block at a time. A synthetic one is Claude Code speaking, not the agent.
        """
        for block in message["content"]:
            if block["type"] == "text" and message.get("model") != "<synthetic>":
                earlier = f"{self.answer}\n\n" if message["id"] == self._answer_id else ""
                self._answer_id, self.answer = message["id"], earlier + block["text"]
