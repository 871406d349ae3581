"""Token ids that every vocabulary reserves. No text is ever encoded to one of them but UNK."""

NAMES = ("<pad>", "<unk>", "<s>", "</s>", "[MASK]", "[LENGTH]", "<blank>")
PAD, UNK, BOS, EOS, MASK, LENGTH, BLANK = range(len(NAMES))
FIRST_WORD = len(NAMES)  # the lowest id of an ordinary token
