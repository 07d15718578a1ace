"""Failures that have an audience."""


class StationError(Exception):
    """A failure that the operator can mend. Its text names the cause and the fix; no traceback is shown."""


class DeliveryError(Exception):
    """The platform did not take a message, or did not say that it had. Trying again may work."""

    def __init__(self, reason: str, *, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class Undeliverable(DeliveryError):
    """The platform refused a message for good: the channel is gone, or a permission is missing."""


class MessageGone(Undeliverable):
    """This message can no longer be edited, though a new one may still be sent."""


class AttachmentError(Exception):
    """A file could not be fetched. The text is one sentence for its sender."""
