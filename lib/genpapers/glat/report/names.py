"""What each system and metric is called, and how each system is drawn everywhere."""

from typing import Any

from genpapers.report.figures import BLACK, BLUE, GREEN, GREY, ORANGE, PINK, RED, SKY

SYSTEMS = {
    "at": "AT, greedy",
    "at_beam": "AT, beam",
    "at_shallow": "AT, one-layer decoder",
    "mask_predict": "Mask-Predict",
    "nat": "NAT",
    "ctc": "CTC",
    "glat": "GLAT",
    "glat_ctc": "GLAT + CTC",
    "glat_npd": "GLAT + NPD",
    "glat_npd_self": "GLAT + NPD, self-ranked",
    "glat_distilled": "GLAT, distilled",
    "glat_ctc_distilled": "GLAT + CTC, distilled",
    "fixed": "fixed ratio",
    "decreasing": "ratio falling from 0.5",
    "adaptive": "adaptive, λ from 0.5",
    "one_minus_p_ref": "1 − p_ref",
    "p_ref": "p_ref",
    "hamming": "Hamming",
    "levenshtein": "Levenshtein",
    "uniform_count": "GLAT with a uniform count",
    "mask_inputs": "GLAT with [MASK] inputs",
    "uniform_copy": "uniform copy of encoder outputs",
    "soft_copy": "soft copy of encoder outputs",
    "embedding_copy": "uniform copy of embeddings",
    "attention_copy": "position attention over embeddings",
}

METRICS = {
    "bleu": ("BLEU", ".1f"),
    "bleu_without_repeats": ("BLEU, repeats removed", ".1f"),
    "bleu_over_nat": ("over NAT", "+.1f"),
    "bleu_over_at": ("over greedy AT", "+.1f"),
    "bleu_2017": ("BLEU, test 2017", ".1f"),
    "bleu_valid": ("validation BLEU", ".1f"),
    "bleu_true_length": ("BLEU at the true length", ".1f"),
    "bleu_no_penalty": ("BLEU with no penalty", ".1f"),
    "blank_penalty": ("mean penalty", ".1f"),
    "difference": ("difference", "+.1f"),
    "grammatical": ("wholly right, %", ".0f"),
    "repetition": ("repeats, %", ".1f"),
    "latency_ms": ("latency, ms", ".1f"),
    "speedup": ("speed-up", ".1f"),
    "throughput": ("batched, sentences/s", ",.0f"),
    "batched_speedup": ("batched speed-up", ".1f"),
    "length_exact": ("length right, %", ".0f"),
    "length_within_2": ("within 2, %", ".0f"),
    "sentences": ("sentences", ".0f"),
}

_LOOKS = {
    "at": (BLACK, "o"),
    "at_beam": (BLACK, "s"),
    "at_shallow": (GREY, "P"),
    "mask_predict": (PINK, "X"),
    "nat": (ORANGE, "v"),
    "ctc": (RED, "^"),
    "glat": (BLUE, "o"),
    "glat_ctc": (GREEN, "D"),
    "glat_npd": (SKY, "s"),
    "glat_npd_self": (SKY, "h"),
    "glat_distilled": (BLUE, "*"),
    "glat_ctc_distilled": (GREEN, "*"),
    "fixed": (ORANGE, "v"),  # which is NAT at 0
    "decreasing": (PINK, "s"),
    "adaptive": (BLUE, "o"),  # which is GLAT
}


def label(system: str, setting: str = "") -> str:
    """Name a row of a table."""
    name = SYSTEMS.get(system, system.replace("_", " "))
    if not setting:
        return name
    if setting == "npd":
        return f"{name} + NPD"
    if system in ("fixed", "at_beam"):
        return f"{name} {setting}"
    if system in ("decreasing", "adaptive"):
        return f"{name} to {setting}"
    if setting.isdecimal():
        return f"{name}, {setting} pass{'es' * (setting != '1')}"
    return f"{name}, {setting}"


def look(system: str) -> dict[str, Any]:
    """Return a system's colour, marker and legend entry."""
    colour, marker = _LOOKS[system]
    size = 11 if marker == "*" else 6
    return {"color": colour, "marker": marker, "markersize": size, "label": label(system)}
