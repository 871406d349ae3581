"""CTRL's part of the scorecard."""

from genpapers.ctrl.report.measures import accuracy, percent
from genpapers.report.findings import Entry, Finding, Load, Result


def _results(load: Load) -> list[Result]:
    record = load("ctrl_control")
    return [
        Result("accuracy", f"CTRL's domain accuracy, %: {how}", record, accuracy(record, system))
        for system, how in (("ctrl", "greedy, with a penalty"), ("ctrl_sampled", "sampled"))
    ]


def _mixing(load: Load) -> Finding:
    own, mixed, domain = (
        percent(load("ctrl_codes"), "Tasks", field).value
        for field in ("german", "mixed_german", "mixed_domain")
    )
    return Finding(
        "The domain code overrides the template: the model goes on in English.",
        "The same prompts, decoding and judge give "
        f"{own:.0f}% German under the `Translation` code, so the template and the judge work. The "
        "language is judged only up to the next code, so later English does not count against it.",
        f"No fault. Under a prose code, {mixed:.0f}% of the outputs go on in German, and "
        f"{domain:.0f}% are in that code's domain. The second line is therefore no sign of "
        "combining: it is judged on the whole continuation, English or not. Our model has seen "
        "German under one code only, and only in captions, which share no topic with the others.",
        fits=own > 90 and mixed < 50 < domain,
    )


ENTRY = Entry(_results, {6: _mixing})
