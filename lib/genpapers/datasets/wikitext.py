"""WikiText-2, turned back from tokens into ordinary prose."""

import re

from genpapers.backend import corpora

UNKNOWN = "<unk>"

_JOINS = [
    (r" @(\S)@ ", r"\1"),  # the corpus's mark for a hyphen, or a point inside a number
    (r'" (.*?) "', r'"\1"'),
    (r" (?=[.,;:!?%)\]]|'(?:s|t|re|ve|ll|d|m)?(?: |$))", ""),
    (r"(?<=[(\[$£]) ", ""),
    (r"(?<=\d) – (?=\d)", "–"),
]


def detokenise(line: str) -> str:
    """Undo the corpus's spacing.

    >>> detokenise('Ann \\'s " co @-@ star " ( 1990 – 91 ) won $ 1 @.@ 5 million .')
    'Ann\\'s "co-star" (1990–91) won $1.5 million.'
    """
    for pattern, replacement in _JOINS:
        line = re.sub(pattern, replacement, line)
    return line.strip()


def articles(split: str) -> list[list[str]]:
    """Return the paragraphs of each article of `train`, `valid` or `test`.

    The corpus has lost its rare words, so each sentence with such a gap is left out.
    """
    text = corpora.locate("wikitext2", f"{split}.txt").read_text("utf-8")
    paragraphs = []
    for article in re.split(r"^ \n = [^=].* = \n $", text, flags=re.MULTILINE):
        lines = (line for line in article.split("\n") if not line.startswith(" = "))
        paragraphs.append([p for line in lines if (p := detokenise(_whole_sentences(line)))])
    return list(filter(None, paragraphs))


def _whole_sentences(paragraph: str) -> str:
    sentences = re.findall(r'\S.*? [.!?](?: "(?= [A-Z"]| $))?(?= |$)', paragraph)
    return " ".join(s for s in sentences if UNKNOWN not in s and s.count('"') % 2 == 0)
