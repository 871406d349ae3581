"""Twelve claims, each with the rule that decides it. The paper itself measures none of them.

An ordering holds when the interval of the difference lies above zero. "Far above" means by over
`FAR` points, and something that a code "triggers" must happen in most cases.
"""

import numpy as np

from genpapers.ctrl.report import measures
from genpapers.ctrl.report.measures import accuracy, loss, mean, percent, ranked, rep4
from genpapers.metrics.bootstrap import Estimate, ratio
from genpapers.report.claims import Claim, Clause, Measure, difference
from genpapers.runs.records import Record

FAR, MOST = 30, 50


def _accuracy(system: str) -> Measure:
    return lambda r: accuracy(r, system)


def _above_chance(system: str) -> Measure:
    return lambda r: accuracy(r, system).map(lambda x: x - measures.chance(r))


def _percent(kind: str, *path: str) -> Measure:
    return lambda r: percent(r, kind, *path)


def _mean(kind: str, *path: str) -> Measure:
    return lambda r: mean(r, kind, *path)


def _beats_chance(kind: str, options: str, *path: str) -> Measure:
    return lambda r: percent(r, kind, *path).map(lambda x: x - 100 / r.data(kind)[0][options])


def _rep4(rule: str, setting: str = "") -> Measure:
    return lambda r: rep4(r, rule, setting)


def _gain(positions: slice) -> Measure:
    return lambda r: loss(r, "no_codes", positions) - loss(r, "right_code", positions)


def _news_runners_up(record: Record) -> Estimate:
    """Of the news passages that were attributed rightly, those whose second domain is news too."""
    true, news = (
        record.array("Attribution", "", "", "true"),
        record.data("Attribution")[0]["titled"],
    )
    counted = np.isin(true, news) & (ranked(record, "passages") == true)
    return ratio(counted & np.isin(ranked(record, "passages", rank=1), news), counted, scale=100)


def _uniform_skew(record: Record) -> Estimate:
    data = record.data("Attribution")[0]
    own_share = 100 * np.mean(np.equal(data["true"], np.argmax(data["priors"]["data_share"])))
    return measures.to_largest(record, "uniform").map(lambda x: x - own_share)


def _opposites_agree(record: Record) -> Estimate:
    best = ranked(record, "opposites")
    return ratio(best[:, ::2] == best[:, 1::2], scale=100)


def _stop_changes(record: Record) -> Estimate:
    return ratio(ranked(record, "short") != ranked(record, "short_with_stop"), scale=100)


_SMALL = "Our model has about a thousandth of the paper's weights, and far less of its text."

CLAIMS = [
    Claim(
        1,
        "With the prompt fixed, the domain code moves the output into its domain.",
        "ctrl_control",
        [
            Clause("accuracy above chance", _above_chance("ctrl"), above=FAR),
            difference("CTRL minus no codes", _accuracy("ctrl"), _accuracy("no_codes"), above=FAR),
        ],
        _SMALL,
    ),
    Claim(
        2,
        "A code alone, with no prompt, yields text of its domain.",
        "ctrl_control",
        [Clause("accuracy above chance", _above_chance("ctrl_no_prompt"), above=FAR)],
        _SMALL,
    ),
    Claim(
        3,
        "Judged sentiment rises with the rating, and Title: and Text: select the format.",
        "ctrl_codes",
        [
            *(
                difference(
                    f"per cent positive: rating {high} minus {low}",
                    _percent("Ratings", "ctrl", high),
                    _percent("Ratings", "ctrl", low),
                )
                for high, low in ("31", "53")
            ),
            difference(
                "words: after Text: minus after Title:",
                _mean("Formats", "Text:"),
                _mean("Formats", "Title:"),
            ),
        ],
        f"A rating is only seen by the chunk in which its review starts. {_SMALL}",
    ),
    Claim(
        4,
        "The parts of an address act separately, even in combinations that training lacked.",
        "ctrl_codes",
        [
            Clause(
                "unseen combinations: section accuracy above chance",
                _beats_chance("Addresses", "sections", "unseen", "right"),
                above=FAR,
            ),
            Clause(
                "and the nats that a wrong date costs",
                _mean("Addresses", "unseen", "wrong_date"),
                0,
            ),
        ],
        f"Each month has about a thousand short stories. {_SMALL}",
        beyond="the site, since all our addresses are the BBC's",
    ),
    Claim(
        5,
        "Template codes trigger answering and translation, without spoiling other text.",
        "ctrl_codes",
        [
            Clause(
                "per cent of questions that get a brief answer",
                _percent("Tasks", "penalized_brief"),
                MOST,
            ),
            Clause("per cent of sentences that go on in German", _percent("Tasks", "german"), MOST),
            Clause(
                "per cent of prose that strays into either", _percent("Tasks", "strays"), below=5
            ),
        ],
        _SMALL,
    ),
    Claim(
        6,
        "Codes never seen together combine: the topic of one, and the language of the other.",
        "ctrl_codes",
        [
            Clause(
                "per cent in German, under a prose code", _percent("Tasks", "mixed_german"), MOST
            ),
            Clause(
                "domain accuracy of the same texts, above chance",
                _beats_chance("Tasks", "domains", "mixed_domain"),
                above=0,
            ),
        ],
        "All the German that our model has read is image captions, which share no topic with it.",
    ),
    Claim(
        7,
        "Greedy decoding loops. A penalty of 1.2 cuts that, and answers better than sampling.",
        "ctrl_penalty",
        [
            Clause("rep-4 of greedy decoding", _rep4("greedy"), above=0.2),
            difference(
                "rep-4: greedy minus the paper's rule", _rep4("greedy"), _rep4("paper", "1.2")
            ),
            difference(
                "word F1 of answers: penalized greedy minus sampled",
                _mean("Tasks", "penalized_f1"),
                _mean("Tasks", "sampled_f1"),
            ),
        ],
        "Our model knows next to no facts, so neither way of decoding has much to get right.",
    ),
    Claim(
        8,
        "Bayes' rule finds a text's domain, and related ones next. Only the data's prior skews it.",
        "ctrl_attribution",
        [
            Clause("accuracy", lambda r: measures.attributed(r, "passages", "uniform"), above=80),
            Clause("per cent of news whose runner-up is other news", _news_runners_up, MOST),
            difference(
                "short texts given to the largest domain: data-share prior minus uniform",
                lambda r: measures.to_largest(r, "data_share"),
                lambda r: measures.to_largest(r, "uniform"),
            ),
            Clause("that share under the uniform prior, minus the true one", _uniform_skew, -8, 8),
        ],
        "Our domains differ little in size, and Wikipedia resembles every kind of news a little.",
    ),
    Claim(
        9,
        "Attribution follows topic and style, not truth; on short texts, small edits change it.",
        "ctrl_attribution",
        [
            Clause("per cent of opposite statements with the same source", _opposites_agree, MOST),
            Clause("per cent of short texts that a full stop moves", _stop_changes, above=1),
        ],
        "There are only a few pairs of statements.",
    ),
    Claim(
        10,
        "A sliding window that keeps the code sustains generation past the training length.",
        "ctrl_control",
        [
            Clause(
                "accuracy above chance, two windows on", _above_chance("window_keeps_code"), FAR
            ),
            difference(
                "that accuracy minus the first window's",
                _accuracy("window_keeps_code"),
                _accuracy("ctrl_sampled"),
                above=-15,
            ),
        ],
        _SMALL,
    ),
    Claim(
        11,
        "Held-out loss is lowest under the true code, which helps most on the first tokens.",
        "ctrl_control",
        [
            difference(
                "loss: wrong code minus right",
                lambda r: loss(r, "wrong_code"),
                lambda r: loss(r, "right_code"),
            ),
            Clause("loss: no codes minus the right code", _gain(slice(None)), above=0),
            difference(
                "that gain on 4 tokens, minus after 32", _gain(slice(4)), _gain(slice(32, None))
            ),
        ],
        "A few words give the domain away, and then the code has nothing to add.",
    ),
    Claim(
        12,
        "On negative logits the paper's rule adds repeats; the sign rule only varies in strength.",
        "ctrl_penalty",
        [
            difference(
                "GPT-2's rep-4: the paper's rule minus greedy",
                _rep4("paper", "gpt2"),
                _rep4("greedy", "gpt2"),
            ),
            difference(
                "greedy minus the sign rule", _rep4("greedy", "gpt2"), _rep4("sign_aware", "gpt2")
            ),
            difference(
                "the sign rule on our model: as it is, minus shifted",
                _rep4("sign_aware", "1.2"),
                _rep4("sign_aware", "shifted"),
            ),
        ],
        "Greedy GPT-2 already loops almost throughout, so a rule has little room to add repeats.",
    ),
]
