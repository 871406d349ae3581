"""The error that is shown as a message, without a traceback."""


class UserError(Exception):
    """Something that the user can mend. The message names the cause and the way out."""
