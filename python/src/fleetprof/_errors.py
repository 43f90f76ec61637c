"""What a call to the server can raise."""


class Error(Exception):
    """A call failed. `code` is gRPC's name for why, such as "NOT_FOUND"."""

    def __init__(self, message: str, code: str = "UNKNOWN") -> None:
        super().__init__(message)
        self.code = code


class Unavailable(Error):
    """The server cannot be reached, or cannot serve now. The call is worth repeating."""


class DeadlineExceeded(Error):
    """The call took longer than its timeout."""


class AccessDenied(Error):
    """The token is missing, not valid or lacks the role."""


class InvalidRequest(Error):
    """The request or its payload was refused, and would be again."""


class NotFound(Error):
    """There is no such run or record."""


class ServerWarning(UserWarning):
    """What the server assumed or left out, where the result has no field to say it in."""


_KINDS = {
    "UNAVAILABLE": Unavailable,
    "RESOURCE_EXHAUSTED": Unavailable,
    "DEADLINE_EXCEEDED": DeadlineExceeded,
    "UNAUTHENTICATED": AccessDenied,
    "PERMISSION_DENIED": AccessDenied,
    "INVALID_ARGUMENT": InvalidRequest,
    "ALREADY_EXISTS": InvalidRequest,
    "FAILED_PRECONDITION": InvalidRequest,
    "NOT_FOUND": NotFound,
}


def error_for(code: str, message: str) -> Error:
    return _KINDS.get(code, Error)(message, code)
