"""Why a result was not posted."""


class PublishError(Exception):
    """The text never holds a token."""

    def __init__(self, message: str, *, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class RefusedError(PublishError):
    """The token may not do this, as on a pull request from a fork."""
