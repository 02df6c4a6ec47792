"""Why a result was not posted."""


class PublishError(Exception):
    """The text never holds a token."""


class RefusedError(PublishError):
    """The token may not do this, as on a pull request from a fork."""
