"""The decoding survey's part of the scorecard."""

from genpapers.decoding.report.measures import headline, passages
from genpapers.report.findings import Entry, Finding, Load


def _zipf(load: Load) -> Finding:
    record, rows = load("decoding_degeneration"), (("human", ""), ("pure", ""), ("nucleus", "0.95"))
    human, pure, nucleus = (passages(record, *row, "zipf").value for row in rows)
    whole, sampled, _ = (passages(record, *row, "tokens").value for row in rows)
    return Finding(
        "Pure sampling is flatter than our human text, so a nucleus lands a little nearer.",
        "Tests hold the samplers to their distributions, and the coefficient to a worked case. The "
        f"human row is computed as the others are, but has more text: {whole:.0f} tokens a passage "
        f"against {sampled:.0f}, since a sample may end early. In one trial, cutting it to the "
        "samples' lengths lowered its coefficient by 0.02, and left the nucleus nearer.",
        f"No fault that changes the order. People have {human:.2f}, the nucleus {nucleus:.2f} and "
        f"pure sampling {pure:.2f}. Cutting the tail steepens the slope, as in the paper; but "
        "there pure sampling is level with people, and here below them. Our guess: a small model "
        "strays from its topic more than an encyclopedia does. The interval only just excludes "
        "zero, so the unequal lengths may matter to the verdict.",
        fits=pure < nucleus < human and sampled < whole,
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
