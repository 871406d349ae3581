"""What each system and metric is called, and how each system is drawn everywhere."""

from typing import Any

from genpapers.report.figures import BLACK, BLUE, GREEN, GREY, ORANGE, PINK, RED, SKY

_SYSTEMS = {
    "blm": "BLM",
    "blm_v1": "BLM, first version",
    "blm_beam": "BLM, beam of 3",
    "blm_reranked": "BLM, best of 10",
    "blm_searched": "BLM, beam of 10",
    "blm_accepted": "BLM, first accepted",
    "lblm": "L-BLM",
    "lstm": "LSTM",
    "awd_lstm": "AWD-LSTM",
    "tcn": "TCN",
    "transformer": "Transformer",
    "transformer_xl": "Transformer-XL",
    "adaptive": "adaptive inputs",
    "inst": "InsT",
    "inst_confined": "InsT, confined",
    "inst_forced": "InsT, forced",
    "original": "the original text",
    "no_infill": "no infill",
    "seq2seq_full": "seq2seq-full",
    "seq2seq_fill": "seq2seq-fill",
    "mlm": "MLM, surest first",
    "mlm_left_to_right": "MLM, left to right",
    "mlm_at_once": "MLM, all at once",
    "bert_lm": "BERT + LM",
    "experts": "human experts",
    "ngram": "character 5-grams",
    "pythia": "Pythia",
    "pythia_word": "Pythia-Word",
    "source": "the sentence unchanged",
    "human": "human rewrite",
    "canvas": "bare canvas",
    "delete_retrieve": "Delete-and-Retrieve",
    "mask_infill": "Mask-and-Infill",
    "estimate": "Monte-Carlo estimate",
    "exact": "exact",
    "bound": "Jensen's bound",
    "naive": "naive estimator",
    "efficient": "efficient estimator",
}
_SETTINGS = {
    "ptb": "Penn Treebank",
    "wikitext2": "WikiText-2",
    "wikitext103": "WikiText-103",
    "single": "one gap",
    "frequency": "frequency mask",
    "attention": "attention mask",
}
_LOOKS = {
    "blm": (BLUE, "o"),
    "blm_beam": (SKY, "o"),
    "lblm": (BLUE, "o"),
    "inst_confined": (GREY, "v"),
    "inst_forced": (GREEN, "^"),
    "no_infill": (BLACK, "x"),
    "seq2seq_full": (ORANGE, "s"),
    "seq2seq_fill": (RED, "D"),
    "mlm": (PINK, "P"),
    "ngram": (BLACK, "x"),
    "pythia": (ORANGE, "s"),
    "pythia_word": (RED, "D"),
    "estimate": (BLUE, "o"),
    "exact": (BLACK, ""),
    "bound": (GREY, ""),
}

METRICS = {
    "perplexity": ("perplexity", ".1f"),
    "parameters": ("weights, millions", ",.3g"),
    "loss": ("mean loss, nats", ".2f"),
    "deviation": ("standard deviation", ".2f"),
    "bleu": ("BLEU", ".1f"),
    "bleu_over_no_infill": ("BLEU over no infill", "+.1f"),
    "failure": ("failures, %", ".1f"),
    "fluency": ("perplexity under the outside model", ".1f"),
    "cer": ("character error rate, %", ".1f"),
    "accuracy": ("accuracy, %", ".1f"),
    "bleu_over_canvas": ("BLEU over the canvas", "+.1f"),
    "judge_accuracy": ("the judge's own accuracy, %", ".1f"),
}


def setting(name: str) -> str:
    """Name a corpus, a mask, or a share that is hidden."""
    return f"{float(name):.0%}" if name.startswith("0.") else _SETTINGS.get(name, name)


def label(system: str, own_setting: str = "") -> str:
    """Name a row of a table."""
    return _SYSTEMS[system] + (f", {setting(own_setting)}" if own_setting else "")


def look(system: str) -> dict[str, Any]:
    """Return a system's colour, marker and legend entry."""
    colour, marker = _LOOKS[system]
    size = 9 if system == "blm" else 5  # so that it shows behind the others that never fail
    return {"color": colour, "marker": marker, "markersize": size, "label": label(system)}


def drawn(system: str) -> bool:
    """Say whether a system belongs in the plots. The others are only in the tables."""
    return system in _LOOKS
