"""What the downloads of corpora and of models share: trying again, and giving up clearly."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from genpapers.errors import UserError

OFFLINE_FOLDER = "GENPAPERS_CORPORA"
PAUSES = (1, 2, 4)  # in seconds, before each further attempt

Result = TypeVar("Result")

log = logging.getLogger(__name__)


class WrongChecksum(Exception):
    """A download holds other bytes than the pinned ones."""


def with_retries(
    attempt: Callable[[], Result], what: str, source: str, final: tuple[type, ...] = ()
) -> Result:
    """Return what `attempt` downloads, calling it again after any error that is not `final`.

    Messages name the file as `what`, and its address as `source`.
    """
    pauses = iter(PAUSES)
    while True:
        try:
            return attempt()
        except Exception as error:  # the HTTP clients' errors share no narrower class
            failure = f"{what} could not be downloaded from {source} ({_cause(error)})."
            if isinstance(error, final) or (pause := next(pauses, None)) is None:
                raise UserError(
                    f"{failure} Try again, or run `genpapers fetch DIR` on a machine that reaches "
                    f"it, copy DIR here and set {OFFLINE_FOLDER}=DIR."
                ) from error
        log.info("%s Trying again in %d s.", failure, pause)
        time.sleep(pause)


def _cause(error: BaseException) -> str:
    """Say in a few words what went wrong. The libraries' own messages run to many lines."""
    if isinstance(error, WrongChecksum):
        return "it came with the wrong checksum"
    if status := getattr(getattr(error, "response", None), "status_code", None):
        return f"HTTP status {status}"
    if isinstance(error, OSError) and error.strerror:
        return str(error)
    return _cause(error.__cause__) if error.__cause__ else type(error).__name__
