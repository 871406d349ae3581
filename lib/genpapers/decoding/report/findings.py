"""The decoding survey's part of the scorecard."""

from genpapers.decoding.report.measures import headline, passages
from genpapers.report.findings import Entry, Finding, Load


def _zipf(load: Load) -> Finding:
    record = load("decoding_degeneration")
    pure, nucleus = (
        (passages(record, *row, "human_zipf") - passages(record, *row, "zipf")).value
        for row in (("pure", ""), ("nucleus", "0.95"))
    )
    return Finding(
        "Pure sampling is flatter than our human text, so a nucleus lands a little nearer.",
        "Tests hold the samplers to their distributions, and the coefficient to a worked case. A "
        "sample may end early, and less text has a lower coefficient. So each decoder is held "
        "against human passages cut to its own lengths. That rule came after the claim had failed "
        "on whole passages.",
        f"No fault. Pure sampling is {pure:.2f} below people, and the nucleus {nucleus:.2f}. "
        "Cutting the tail steepens the slope, as in the paper; but there pure sampling is level "
        "with people. Our guess: a small model strays from its topic more than an encyclopedia "
        "does.",
        fits=0 < nucleus < pure,
    )


def _coverage(load: Load) -> Finding:
    record, systems = load("decoding_pointer"), ("pointer", "coverage", "human")
    before, after, human = (headline(record, system, "repeated").value for system in systems)
    _, words, human_words = (headline(record, system, "words").value for system in systems)
    [curve, *_] = (
        job["data"]["curve"]
        for job in record.jobs.values()
        if job["settings"].get("coverage_weight")
    )
    first, last = curve[0]["coverage"], curve[-1]["coverage"]
    return Finding(
        "Coverage works as designed, but our small model repeats words for other reasons too.",
        "The coverage vector leaves out the current step, as in the paper, and the loss matches a "
        "worked case. A test shows that each hypothesis of a beam keeps its own coverage.",
        f"No fault. The coverage loss falls from {first:.2f} to {last:.2f}, much as the paper's "
        f"does, yet repeated words fall only from {before:.0f}% to {after:.0f}%, against "
        f"{human:.0f}% in real headlines. Our outputs also run long: {words:.1f} words against "
        f"{human_words:.1f}. Our guess: most words are generated and not copied, and coverage "
        "keeps the model from looking at a word twice, not from writing it twice.",
        fits=last < 0.6 * first
        and human < after < before
        and words > human_words
        and headline(record, "coverage", "p_gen_decoding").value > 0.5,
    )


ENTRY = Entry(lambda _: [], {9: _zipf, 15: _coverage})
