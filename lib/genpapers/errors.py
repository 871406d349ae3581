"""The error that is shown as a message, without a traceback."""

import inspect


class UserError(Exception):
    """Something that the user can mend. The message names the cause and the way out."""


def check_rule(name: str, rule: object, *arguments: str) -> None:
    """Refuse a rule that is no function of so many arguments, which are named for the message."""
    try:
        inspect.signature(rule).bind(*arguments)  # type: ignore[arg-type]
    except TypeError:
        wanted = f"a function of ({', '.join(arguments)})"
        raise UserError(
            f"{name} takes {wanted}, not {getattr(rule, '__name__', rule)!r}."
        ) from None
    except ValueError:  # a built-in function, which has no signature to check
        pass
