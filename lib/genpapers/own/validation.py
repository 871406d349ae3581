"""The examples that a training is validated on, and what a reader of its scores should know."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from genpapers.own.examples import Example, Skipped

MAX_VALIDATION = 5000  # examples
MANY_UNKNOWN = 0.01  # the share of tokens from which they are worth a warning


def distinct(examples: Iterable[Example], coded: bool, skipped: Skipped) -> list[Example]:
    """Return the examples to validate on. All are read: aligned files are checked at their end."""
    kept: dict[tuple[str, ...], Example] = {}
    codes = set()
    for number, texts in examples:
        code = texts[0] if coded else None
        if len(kept) < MAX_VALIDATION or code not in codes:
            kept.setdefault(texts, (number, texts))
            codes.add(code)
        else:
            skipped.add(f"coming after the first {MAX_VALIDATION:,}", f"line {number}")
    return list(kept.values())


def count_codes(
    code_counts: Mapping[str, int], valid: Sequence[Example]
) -> dict[str, dict[str, int]]:
    """Return how many examples were read under each code, and how many validate it."""
    validating = Counter(texts[0] for _, texts in valid)
    return {
        code: {"examples": code_counts[code], "validation": validating[code]}
        for code in sorted(code_counts)
    }


def warnings(report: Mapping[str, Any]) -> list[str]:
    """Return a sentence for each thing in a report that could make its scores mislead."""
    spellings = defaultdict(list)
    for code in report["codes"]:
        spellings[_skeleton(code)].append(code)
    sentences = [
        f"The codes {' and '.join(map(repr, alike))} are nearly the same, and are learnt apart."
        for alike in spellings.values()
        if len(alike) > 1
    ]
    if unchecked := [code for code, counts in report["codes"].items() if not counts["validation"]]:
        sentences.append(f"No text validates these codes: {', '.join(unchecked)}.")
    if overlap := report["validation_overlap"]:
        sentences.append(
            f"The training text holds {overlap:,} of the validation examples, so the scores will "
            f"look better than they are."
        )
    if max((unknown := report["unknown_share"]).values()) >= MANY_UNKNOWN:
        sentences.append(
            f"Unknown tokens, which cannot be written: {unknown['training']:.1%} of the training "
            f"text and {unknown['validation']:.1%} of the validation text. More text or a larger "
            f"vocabulary leaves fewer."
        )
    return sentences


def _skeleton(code: str) -> str:
    """Return a name without its case, accents, separators and plural ending.

    >>> _skeleton("Sci-Fi Cafés") == _skeleton("scifi_cafe"), _skeleton("-1") == _skeleton("1")
    (True, False)
    """
    letters = unicodedata.normalize("NFKD", code.casefold())
    return re.sub(r"[\s_\u0300-\u036f\u200b-\u200f]|[-./](?!\d)|s$", "", letters)
