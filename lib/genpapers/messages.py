"""Progress messages."""

import logging


def show_messages() -> None:
    """Send the package's messages to stderr."""
    logger = logging.getLogger("genpapers")
    logger.setLevel(logging.INFO)
    logger.handlers = [logging.StreamHandler()]
    logger.propagate = False
