"""The error that a request gets, as an exception and as JSON."""

import msgspec

from stream_app.errors import SpinestreamError


class HttpError(SpinestreamError):
    """Raised anywhere during a request, in either process, to reply with this status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(status, message)  # both, so that it can be pickled
        self.status = status
        self.message = message

    def __str__(self) -> str:
        return self.message


class Failure(msgspec.Struct):
    """Why a request was refused."""

    status: int
    error: str
