"""Measure the reference AT's tokenised, lower-cased BLEU, and keep it for the scorecard.

Run this when the record `glat_main` changes, before `./run_all.sh reference`. It needs Multi30k.
"""

import json

from genpapers.files import REFERENCE, write_atomically
from genpapers.glat.report import lowercased
from genpapers.runs import records

if __name__ == "__main__":
    found = lowercased.measure(records.load(records.path(REFERENCE, "glat_main")))
    text = json.dumps(found, indent=1)
    write_atomically(lowercased.FILE, f"{text}\n".encode())
    print(text)
