"""Running the library on a student's functions."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from unittest import mock


@contextmanager
def standing_in(answers: Mapping[Callable, Callable]) -> Iterator[None]:
    """Within this block, have the library call each answer in place of its own function.

    A function that an object already holds, such as a default argument, is not replaced.
    """
    modules = [module for name, module in sys.modules.items() if name.startswith("genpapers.")]
    with ExitStack() as patches:
        for ours, answer in answers.items():
            for module in modules:
                if vars(module).get(ours.__name__) is ours:
                    patches.enter_context(mock.patch.object(module, ours.__name__, answer))
        yield
