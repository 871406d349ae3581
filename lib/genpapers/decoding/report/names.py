"""What each system and metric is called, and how each system is drawn everywhere."""

from typing import Any

from genpapers.report.figures import BLACK, BLUE, GREEN, GREY, ORANGE, PINK, RED, SKY

# A name, what comes before its setting, a colour and a marker.
_SYSTEMS = {
    "human": ("human", "", BLACK, "*"),
    "fixed_context": ("fixed context, greedy", "", GREY, "s"),
    "greedy": ("greedy", "", RED, "o"),
    "beam": ("beam", " ", ORANGE, "s"),
    "beam_raw": ("beam, not normalised", ": ", BLUE, "v"),
    "beam_narrowing": ("narrowing beam", " ", GREY, "s"),
    "beam_blocked": ("beam, 3-grams blocked", ": ", GREY, "P"),
    "mbr": ("MBR, pure samples", ": ", GREY, "D"),
    "mbr_epsilon": ("MBR, epsilon samples", ": ", GREY, "d"),
    "pure": ("pure sampling", "", GREY, "X"),
    "temperature": ("temperature", " ", PINK, "^"),
    "top_k": ("top-k", " ", GREEN, "D"),
    "top_k_cold": ("temperature 0.7, top-k", " ", GREEN, "d"),
    "nucleus": ("nucleus", " ", BLUE, "o"),
    "typical": ("typical", " ", SKY, "P"),
    "epsilon": ("epsilon", " ", ORANGE, "<"),
    "eta": ("eta", " ", RED, ">"),
    "min_p": ("min-p", " ", SKY, "h"),
    "stochastic_beam": ("stochastic beam", " ", GREY, "s"),
    "full": ("full softmax", ", V = ", BLACK, "o"),
    "classes": ("classes of equal size", ", V = ", BLUE, "s"),
    "brown": ("Brown classes", "", BLUE, "s"),
    "frequency": ("frequency bins", ", V = ", ORANGE, "v"),
    "huffman": ("Huffman tree", ", V = ", GREEN, "^"),
    "attention": ("attention", "", ORANGE, "v"),
    "pointer": ("pointer-generator", "", BLUE, "o"),
    "coverage_input": ("+ coverage, without its loss", "", SKY, "s"),
    "coverage": ("+ coverage", "", GREEN, "D"),
    "lead": ("lead", "", GREY, "P"),
    "i_dont_know": ("“I don't know.”", "", RED, "o"),
    "corpus_phrases": ("phrases from the corpus", "", BLUE, "s"),
    "random_tokens": ("random tokens", "", GREY, "v"),
    "nucleus_first": ("first token from the nucleus", ", tokens ", BLUE, "o"),
    "tail_first": ("first token from the tail", ", tokens ", RED, "v"),
    "plain": ("plain sampling", "", BLACK, "o"),
    "model_draft": ("smaller model drafts", " ", BLUE, "o"),
    "bigram_draft": ("bigram table drafts", " ", ORANGE, "v"),
}

METRICS = {
    "bleu": ("BLEU", ".1f"),
    "bleu_over_greedy": ("over greedy", "+.1f"),
    "length": ("length, % of the references'", ".0f"),
    "different": ("different outputs in 4 runs", ".1f"),
    "distinct_2": ("distinct-2", ".2f"),
    "repeats": ("a word pair twice, %", ".1f"),
    "grammatical": ("wholly right, %", ".0f"),
    "latency_ms": ("ms a sentence", ".1f"),
    "one_word_us": ("one word, µs", ",.0f"),
    "one_word_speedup": ("speed-up for one given word", ".1f"),
    "batch_us": ("in a batch, µs a word", ",.1f"),
    "batch_speedup": ("speed-up for a batch of them", ".1f"),
    "distribution_us": ("every word, µs", ",.0f"),
    "distribution_speedup": ("speed-up for every word", ".2f"),
    "perplexity": ("perplexity", ".1f"),
    "clustering_seconds": ("seconds to make the classes", ".1f"),
    "opened": ("classes opened", ".1f"),
    "outside_best_class": ("best word outside the best class, %", ".0f"),
    "rouge1": ("ROUGE-1", ".1f"),
    "rouge2": ("ROUGE-2", ".1f"),
    "rougeL": ("ROUGE-L", ".1f"),
    "rouge1_over_attention": ("ROUGE-1 over attention", "+.1f"),
    "words": ("words", ".1f"),
    "unknown": ("out-of-vocabulary words, %", ".1f"),
    "repeated": ("repeated words, %", ".1f"),
    "p_gen_forced": ("p_gen, teacher-forced", ".2f"),
    "p_gen_decoding": ("p_gen, decoding", ".2f"),
    "self_bleu": ("self-BLEU", ".2f"),
    "zipf": ("Zipf", ".2f"),
    "repetition": ("repetition, %", ".1f"),
    "three_copies": ("by the paper's wording, %", ".1f"),
    "tokens": ("tokens", ".0f"),
    "surprise": ("surprise, nats", ".2f"),
    "pull": ("pull of the prompt, nats", ".2f"),
    "surprise_change": ("change in surprise", "+.2f"),
    "pull_change": ("change in pull", "+.2f"),
    "acceptance": ("accepted, %", ".0f"),
    "tokens_per_pass": ("tokens a pass", ".2f"),
    "predicted_per_pass": ("by the formula", ".2f"),
    "tokens_per_second": ("tokens/s", ".1f"),
    "speedup": ("speed-up", ".2f"),
}


def label(system: str, setting: str = "") -> str:
    """Name a row of a table."""
    name, joint, _, _ = _SYSTEMS[system]
    return f"{name}{joint or ', '}{setting}" if setting else name


def setting(value: str) -> str:
    """Name a column by the size of its vocabulary."""
    return f"V = {int(value):,}"


def look(system: str) -> dict[str, Any]:
    """Return a system's colour, marker and legend entry."""
    name, _, colour, marker = _SYSTEMS[system]
    return {
        "color": colour,
        "marker": marker,
        "markersize": 13 if marker == "*" else 6,
        "label": name,
    }
