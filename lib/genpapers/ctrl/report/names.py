"""What each system and metric is called, and how each system is drawn everywhere."""

from typing import Any

from genpapers.report.figures import BLACK, BLUE, GREEN, GREY, ORANGE, PINK, RED

_SYSTEMS = {
    "ctrl": "CTRL",
    "no_codes": "no codes",
    "per_style": "one model for each style",
    "ctrl_sampled": "CTRL, sampled",
    "ctrl_no_prompt": "CTRL, sampled with no prompt",
    "window_keeps_code": "past the window, code kept",
    "window_drops_code": "past the window, code dropped",
    "real": "real held-out text",
    "right_code": "the right code",
    "wrong_code": "a wrong code",
    "gpt2_untuned": "GPT-2, untuned, with the code as a prefix",
    "gpt2_no_codes": "GPT-2, tuned without codes",
    "gpt2_tuned": "GPT-2, tuned with codes",
    "greedy": "no penalty",
    "nucleus": "nucleus 0.9",
    "paper": "the paper's rule",
    "sign_aware": "sign-aware",
    "log_softmax": "on the log-softmax",
    "by_length": "by length (the default)",
    "uniform": "uniform prior",
    "data_share": "data-share prior",
    "seen": "section and month seen together",
    "unseen": "never seen together",
    "questions": "Questions",
    "translation": "Translation",
    "mixed": "a prose code, then a sentence to translate",
}
_SETTINGS = {
    "gpt2": "GPT-2",
    "gpt2_sampled": "GPT-2, sampled",
    "shifted": "ours, logits − 60",
    "penalized": "the paper's penalty",
}
_LOOKS = {
    "ctrl": (BLUE, "o"),
    "right_code": (BLUE, "o"),
    "wrong_code": (RED, "v"),
    "no_codes": (GREY, "s"),
    "real": (BLACK, "*"),
    "greedy": (BLACK, "x"),
    "nucleus": (GREY, "X"),
    "paper": (RED, "v"),
    "sign_aware": (ORANGE, "s"),
    "log_softmax": (PINK, "D"),
    "by_length": (GREEN, "o"),
}

METRICS = {
    "accuracy": ("accuracy, %", ".1f"),
    "among_all": ("among all prose domains, %", ".1f"),
    "fluency": ("perplexity under the other model", ".0f"),
    "distinct_1": ("distinct-1", ".2f"),
    "distinct_2": ("distinct-2", ".2f"),
    "distinct_3": ("distinct-3", ".2f"),
    "rep4": ("rep-4", ".3f"),
    "steps": ("training steps", ",.0f"),
    "parameters": ("weights, millions", ".1f"),
    "top_logit": ("median top logit", ".0f"),
    "training_seconds": ("seconds of tuning", ".0f"),
    "short_accuracy": ("on the first 4 words, %", ".1f"),
    "to_largest": ("of those, given to the largest domain, %", ".1f"),
    "section": ("section right, %", ".0f"),
    "wrong_date": ("nats that a wrong date costs a title", ".2f"),
    "answer_f1": ("word F1 of answers", ".1f"),
    "brief": ("answers of 1 to 8 words, %", ".0f"),
    "bleu": ("BLEU", ".1f"),
    "german": ("in German, %", ".0f"),
    "domain": ("in the code's domain, %", ".0f"),
}


def setting(name: str) -> str:
    """Name a value of theta, or a model."""
    return f"θ = {name}" if name[0].isdigit() else _SETTINGS.get(name, name)


def label(system: str, own_setting: str = "") -> str:
    """Name a row of a table."""
    return _SYSTEMS[system] + (f", {setting(own_setting)}" if own_setting else "")


def look(system: str) -> dict[str, Any]:
    """Return a system's colour, marker and legend entry."""
    colour, marker = _LOOKS[system]
    size = 11 if system == "paper" else 6  # on positive logits, the sign rule lies on top of it
    return {"color": colour, "marker": marker, "markersize": size, "label": label(system)}
