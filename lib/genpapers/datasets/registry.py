"""The one registry of datasets: the built-in grammar, downloads, supplied files and any folder."""

import functools
import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

from genpapers.backend.corpora import Downloaded
from genpapers.datasets.supplied import Folder
from genpapers.errors import UserError

Content = TypeVar("Content")

Files = Downloaded | Folder  # both have `checksums`, `fetch` and `missing`

GRAMMAR, GRAMMAR_TITLE = "grammar", "the built-in grammar"
NO_FILES = Downloaded(())


@dataclass(frozen=True)
class Dataset(Generic[Content]):
    """A corpus as one task reads it. All the datasets of a task give the same kind of content.

    A job with a dataset among its fields is keyed on its reader and its files' checksums.
    """

    name: str
    title: str = field(compare=False)
    read: Callable[[Any], Content]  # takes `files`
    files: Files = NO_FILES

    def load(self) -> Content:
        """Return the content. It is read once, unless the files change."""
        return _load(self, json.dumps(self.files.checksums()))


REGISTRY: dict[str, dict[str, Dataset]] = {}  # by task, and then by name


def register(task: str, dataset: Dataset[Content]) -> Dataset[Content]:
    """List a dataset under a task, such as "translation", and return it."""
    REGISTRY.setdefault(task, {})[dataset.name] = dataset
    return dataset


def find(task: str, name: str | Path) -> Dataset:
    """Return a task's dataset by name. A folder is read like the task's first supplied dataset."""
    known = REGISTRY[task]
    if str(name) in known:
        return known[str(name)]
    folder = Path(name).expanduser().resolve()
    for like in known.values():
        if isinstance(like.files, Folder) and folder.is_dir():
            files = replace(like.files, name=folder.name, given=folder)
            return Dataset(folder.name, folder.name, like.read, files)
    raise UserError(f"There is no dataset {str(name)!r}. Name a folder, or: {', '.join(known)}.")


@functools.cache
def _load(dataset: Dataset, checksums: str) -> Any:
    return dataset.read(dataset.files)
