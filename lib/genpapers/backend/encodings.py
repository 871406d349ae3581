"""Turning the bytes of a user's file into text."""

import codecs
import io
import re
from typing import Any

import webencodings

NOT_TEXT = re.compile("[\0\ud800-\udfff]")  # a byte that cannot be decoded becomes a surrogate


def decode(file: Any, encoding: str = "utf-8") -> io.TextIOWrapper:
    """Return a buffered binary file as text. A byte-order mark wins over `encoding`."""
    if not codecs.lookup(encoding).name.startswith("utf-32"):  # whose mark starts as UTF-16's does
        unmarked = webencodings.Encoding(encoding, webencodings.UTF8.codec_info)
        encoding = webencodings.decode(file.peek(3), unmarked)[1].name
    return io.TextIOWrapper(file, encoding, errors="surrogateescape", newline="\n")
