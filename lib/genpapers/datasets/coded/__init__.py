"""Corpora whose documents stand under control codes, such as Reviews or Horror."""

from genpapers.datasets import registry
from genpapers.datasets.coded import downloaded, supplied, toy
from genpapers.datasets.registry import Dataset, register

TASK = "control"

_REAL_TEXT = "nine domains of real text"

GRAMMAR = register(TASK, Dataset(registry.GRAMMAR, registry.GRAMMAR_TITLE, toy.read))
NINE_DOMAINS = register(
    TASK, Dataset("nine_domains", _REAL_TEXT, downloaded.read_small, downloaded.FILES)
)
NINE_DOMAINS_LARGE = register(
    TASK, Dataset("nine_domains_large", _REAL_TEXT, downloaded.read_large, downloaded.FILES)
)
SUPPLIED = register(
    TASK, Dataset("coded", "nine domains of supplied text", supplied.read, supplied.FILES)
)
