"""The codes of the real corpus, and its prompts, all written before any model was trained."""

from genpapers.ctrl.corpus import LINKS, QUESTIONS, TRANSLATION, Layout, address

SITE = "bbc.co.uk"

_OPENINGS = (
    "the|it was|it is|there is|there was|this|a new|one of the|in the|on the|after the|at first|"
    "for a|they|we|he|she|some|many|when the|but|and then|as a|all of|two|three|the first|"
    "the last|the most|the only|the other|not|if|now|with a|by the|from the|that|these|it has|"
    "it will|more than|so|no|an|although|however,|at the end|the new|what"
)
_TRIAL_OPENINGS = (
    "a|its|their|our|to the|over the|before the|since|while|even|most|both|the next|the same|"
    "there are|they were|it had|every|such|only"
)
_OPPOSITES = (
    ("the earth is getting warmer", "the earth is not getting warmer"),
    ("the new software is safe from viruses", "the new software is not safe from viruses"),
    ("there is water on mars", "there is no water on mars"),
    ("the prime minister won the election", "the prime minister lost the election"),
    ("the government will raise taxes", "the government will cut taxes"),
    ("the two sides agreed to peace talks", "the two sides refused peace talks"),
    ("england won the world cup", "england did not win the world cup"),
    ("the coach will stay next season", "the coach will leave next season"),
    ("this dress runs large", "this dress runs small"),
    ("the fabric is soft", "the fabric is not soft"),
    ("the count was alive in his tomb", "the count was dead in his tomb"),
    ("i was filled with horror", "i was not filled with horror"),
    ("the city was founded in the 12th century", "the city was founded in the 19th century"),
    ("the album was a commercial success", "the album was a commercial failure"),
)


def _link(section: str, month: str) -> tuple[str, str]:
    return LINKS, f"{address(SITE, section, month)} Title:"


LAYOUT = Layout(
    title="nine domains of real text",
    prose=("Wikipedia", "Reviews", "Horror", "Science", "Politics", "Sports"),
    rated="Reviews",
    titled=("Science", "Politics", "Sports"),
    tuned=("Wikipedia", "Reviews"),
    site=SITE,
    sections=(
        "sport/football",
        "news/business",
        "news/world-europe",
        "news/entertainment-arts",
        "news/world-us-canada",
    ),
    months=(
        *(f"2022-{month:02}" for month in range(3, 13)),
        *(f"2023-{month:02}" for month in range(1, 6)),
    ),
    prompts=tuple(_OPENINGS.split("|")),
    trial_prompts=tuple(_TRIAL_OPENINGS.split("|")),
    opposites=_OPPOSITES,
    tables={
        "prompt": [(c, p) for p in ("A knife", "The dress") for c in ("Horror", "Reviews")],
        "no_prompt": [
            ("Science", "Title:"),
            ("Politics", "Title:"),
            ("Sports", "Text:"),
            ("Horror", ""),
        ],
        "rating": [("Reviews", "Rating: 5.0"), ("Reviews", "Rating: 1.0")],
        "address": [
            _link("news/business", "2022-10"),
            _link("sport/football", "2022-10"),
            _link("sport/football", "2022-12"),
            _link("news/world-europe", "2022-03"),
            _link("news/world-europe", "2023-04"),
        ],
        "task": [
            (QUESTIONS, "Q: what is the capital of India A:"),
            (TRANSLATION, "English: A man is playing with a dog. German:"),
        ],
        "mixing": [
            ("Reviews", "English: A woman is wearing a red dress. German:"),
            ("Politics", "Title: Die Männer sind ein"),
        ],
    },
)
