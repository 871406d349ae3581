"""GLAT's part of the scorecard."""

from genpapers.glat.report import lowercased
from genpapers.glat.report.measures import bleu, bleu_by_length, curve
from genpapers.report.findings import Entry, Finding, Load, Result, show

_ONE_PASS = {
    "ctc": "CTC",
    "glat": "GLAT",
    "glat_ctc": "GLAT + CTC",
    "glat_npd": "GLAT + NPD",
    "glat_distilled": "GLAT, distilled",
    "glat_ctc_distilled": "GLAT + CTC, distilled",
}


def _results(load: Load) -> list[Result]:
    main = load("glat_main")
    beam, gain = bleu(main, "at_beam", "5"), bleu(main, "glat") - bleu(main, "nat")
    kept = lowercased.kept(main)
    lower = "{value:.1f} [{low:.1f}, {high:.1f}]".format(**kept) if kept else "not measured"
    best = max(_ONE_PASS, key=lambda system: bleu(main, system, "", "valid").value)
    ours, name = bleu(main, best), f"The best one-pass system ({_ONE_PASS[best]})"
    return [
        Result("cased", "Multi30k AT, beam 5: cased sacreBLEU", main, beam),
        Result("lowercased", "The same, tokenised and lower-cased", main, lower),
        Result("over_nat", "BLEU of GLAT over NAT, on human targets", main, gain, "+.1f"),
        Result("over_at", f"{name} over greedy AT", main, ours - bleu(main, "at"), "+.1f"),
        Result("over_at", "The same over AT with a beam of 5", main, ours - beam, "+.1f"),
    ]


def _mask_inputs(load: Load) -> Finding:
    masked = bleu(load("glat_masking"), "mask_inputs")
    papers, embeddings = (
        bleu(load("glat_copying"), system) - masked
        for system in ("attention_copy", "embedding_copy")
    )
    return Finding(
        "Our departure explains it: with the paper's own decoder inputs, the tie appears.",
        "The two models differ only in the decoder's inputs. Tests hold each way of copying to its "
        "formula.",
        "No fault. The claim fails because our inputs, the encoder's outputs, are better than the "
        "paper's. With its code's attention over word embeddings, copying minus [MASK] is "
        f"{show(papers, '.2f')}, and with a uniform copy of embeddings {show(embeddings, '.2f')}. "
        "Both are the tie that the paper reports.",
        fits=all(gap.low > -1 and gap.high < 1 for gap in (papers, embeddings)),
    )


def _ctc(load: Load) -> Finding:
    main = load("glat_main")
    plain = bleu(main, "glat_ctc", "no_penalty") - bleu(main, "ctc", "no_penalty")
    valid = bleu(main, "glat_ctc", "", "valid") - bleu(main, "ctc", "", "valid")
    unfit = 100 * curve(main, "glat_ctc", "", "unfit").mean()
    return Finding(
        "Glancing adds much more to CTC than in the paper; perhaps because our targets are human.",
        "Tests hold the CTC loss and its gradients to PyTorch's, and the best alignment to "
        "enumeration. Both models use that loss, and decoding shows no reference token. Only "
        f"{unfit:.1f}% of training pairs do not fit their slots.",
        f"No fault. The gain is {show(plain)} without our blank penalty, and {show(valid)} on "
        "validation data. Our guess: distillation removes the choice among right translations "
        "that glancing otherwise helps with. We trained no plain CTC model on distilled targets, "
        "which would test that.",
        fits=min(plain.low, valid.low) > 1 and unfit < 1,
    )


def _lengths(load: Load) -> Finding:
    main = load("glat_main")
    at, nat, glat, npd, distilled = (
        list(bleu_by_length(main, system).values())
        for system in ("at", "nat", "glat", "glat_npd", "glat_distilled")
    )
    gaps = [own[0] - at[0] for own in (npd, distilled)]
    shares = [[100 * (own[end] / at[end]).value for end in (0, -1)] for own in (nat, glat)]
    return Finding(
        "On human targets, our GLAT is far behind AT at every length.",
        "All systems share the same buckets of sentences. Tests show that an output does not "
        "depend on its batch, and that one pass runs at the predicted length.",
        "No fault. GLAT trails AT by too much overall to win any bucket. On the shortest sources, "
        f"NPD narrows the gap to {show(gaps[0])} and distillation to {show(gaps[1])}; the paper "
        "probably uses both, which we did not run. From the shortest sources to the longest, NAT "
        f"falls from {shares[0][0]:.0f}% of AT's BLEU to {shares[0][1]:.0f}%, and GLAT from "
        f"{shares[1][0]:.0f}% to {shares[1][1]:.0f}%.",
        fits=all((own - other).high < -3 for own, other in zip(glat, at, strict=True))
        and all(gap.value > (glat[0] - at[0]).value for gap in gaps),
    )


def _selection(load: Load) -> Finding:
    record = load("glat_selection")
    valid, npd = (
        bleu(record, "most_confident", *where) - bleu(record, "random", *where)
        for where in (("", "valid"), ("npd", "test"))
    )
    return Finding(
        "Showing the most confident slots hurts our model. We have only a guess why.",
        "A test holds each of the five strategies to its intended frequencies, and another shows "
        "that the training step uses the strategy that it is given.",
        "No fault. One strategy fails the claim, and it also loses on validation data, by "
        f"{show(valid * -1)}, and with NPD, by {show(npd * -1)}. Our guess: a shown slot has no "
        "loss, so always showing the surest slots leaves the easy words untrained, which a short "
        "run cannot afford. The interval leaves out how much another seed would differ.",
        fits=max(valid.high, npd.high) < 0,
    )


ENTRY = Entry(_results, {7: _mask_inputs, 10: _ctc, 11: _lengths, 12: _selection})
