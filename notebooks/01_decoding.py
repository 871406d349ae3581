# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Decoding: from a model's probabilities to a text
#
# A trained model gives only a distribution over the next token. The **decoder** turns those into a
# text, and the same model can write a good translation, word salad or an endless loop, depending on
# which decoder it gets. This notebook builds the main ones, measures them, and ends with a rule for
# choosing.
#
# It follows a survey of decoding strategies through the works behind it: Baltescu and Blunsom (2015)
# on output layers, See, Liu and Manning (2017) on copying, Fan, Lewis and Dauphin (2018) on top-k
# sampling, and Holtzman et al. (2020) on degeneration.
#
# **What a run costs.** These are the budgets for two slow CPU cores. Finished work is cached, and
# an interrupted run resumes.
#
# | `profile` | Data | Trains | Time |
# | :-- | :-- | :-- | :-- |
# | `demo` | a built-in grammar | tiny models, to watch the machinery | about a minute |
# | `reference` | the committed records | nothing | seconds |
# | `quick` | Multi30k, news, distilgpt2 (350 MB) on Wikipedia | the headline systems, one seed | within 20 minutes |
# | `full` | the same and Penn Treebank, with GPT-2 | every system, larger, three seeds | wants a GPU |
# | `paper` | the papers' corpora, which you supply | the papers' sizes | several GPUs |
#
# **How to read the results.** Tables and figures keep three things apart: the **paper**'s figures,
# on its own far larger corpora and models; our committed **reference**; and **this run**. Compare
# systems within one of them, never across. Brackets and bars are 95% bootstrap intervals over test
# items and seeds, and differences are paired. A dash is a value that nobody measured.

# %% tags=["colab"]
# On Google Colab, this installs the project from its git address. Elsewhere it does nothing.
repository = ""  # @param {type:"string"}

import importlib.util
import subprocess
import sys

if "google.colab" in sys.modules:
    found = importlib.util.find_spec("genpapers")
    if not (found and found.origin):  # a mere folder of that name has no origin
        if not repository.strip():
            raise ValueError("Set `repository` above to the address that you would give git clone.")
        install = [sys.executable, "-m", "pip", "install", f"git+{repository.strip()}"]
        pip = subprocess.run(install, capture_output=True, text=True)
        if pip.returncode:
            raise RuntimeError(f"pip could not install from {repository}:\n{pip.stderr}")
        importlib.invalidate_caches()
    sys.modules["google.colab"].output.enable_custom_widget_manager()  # for the sliders

# %% tags=["parameters"]
# Parameters. After changing one, run this cell and the next.
profile = "demo"  # demo, reference, quick, full or paper
experiments = None  # "all", or names such as "decoding_beam"; None for the profile's own
seeds = None  # how many seeds
epochs = None
training_steps = None  # in place of epochs, to try out a machine
device = "auto"  # cpu, cuda or mps
precision = "auto"  # float32 or bfloat16
reference = None  # the records to compare with: main, or a results folder
out = None  # the results folder
force = False  # True trains again, whatever the cache holds
beam_widths = None  # such as "1,4,16"
vocabularies = None  # the sizes at which the output layers are timed
temperatures = None  # these three make the sweep of section 6
top_ks = None
top_ps = None
gpt2 = None  # distilbert/distilgpt2, openai-community/gpt2, or a folder with a GPT-2
own_text = None  # a text file of your own, for section 11

# %%
import torch

from genpapers import own
from genpapers.ctrl import penalty
from genpapers.decoding import brown, mbr, plots, pointer, speculative, views
from genpapers.decoding.output_layers import ClassSoftmax
from genpapers.decoding.paper import PAPER
from genpapers.decoding.recurrent import Attention, Recurrent
from genpapers.metrics import diversity
from genpapers.report.lab import Lab
from genpapers.search import beam, rules, sampling, steps
from genpapers.search.strategy import Strategy

lab = Lab(
    PAPER, profile=profile, experiments=experiments, seeds=seeds, epochs=epochs,
    training_steps=training_steps, device=device, precision=precision, reference=reference,
    out=out, force=force, beam_widths=beam_widths, vocabularies=vocabularies,
    temperatures=temperatures, top_ks=top_ks, top_ps=top_ps, gpt2=gpt2, own_text=own_text,
)  # fmt: skip
lab.cost()

# %% [markdown]
# ## 1. How much can the decoder matter?
#
# Our first model is a recurrent translator. One LSTM encodes the source $x$ as states $h_i$, and
# another writes the target. From its state $s_t$ and a *context vector* $h^*_t$, the second makes
# logits $u$, and
#
# $$p(y_t \mid y_{<t}, x) = \mathrm{softmax}(u).$$
#
# In the oldest form the context is **fixed**: it is the encoder's last state, which must hold the whole
# sentence. With **attention** it is a new weighted mean at every step, $h^*_t = \sum_i a_{ti} h_i$.
# (The term with $w_c$ is switched off until section 4.)

# %%
lab.code(Attention.forward, Recurrent.attend)

# %% [markdown]
# ### Train one yourself
#
# The network is an ordinary `nn.Module`. Here is a small one, for a built-in grammar that translates
# toy English into a toy German, and one batch of that grammar. Rows are padded with 0.

# %% tags=["hands-on"]
from genpapers import decoding

torch.manual_seed(0)
data = decoding.data("grammar", vocabulary=640)
model = decoding.Recurrent(len(data.tokenizer), decoding.Shape(width=24))
print(model)

# %% tags=["hands-on"]
source, target = next(data.batches(1024))
print("source", tuple(source.shape), data.tokenizer.pieces(source[0].tolist()))
print("target", tuple(target.shape), data.tokenizer.pieces(target[0].tolist()))

# %% [markdown]
# One step of training is the loss, its gradient, and an update. The loss is $-\log p$ of each target
# token, given the *true* tokens before it: that is **teacher forcing**. An untrained model spreads its
# probability over all $V$ tokens, so the loss starts near $\log V$.

# %% tags=["hands-on"]
optimiser = torch.optim.AdamW(model.parameters(), lr=1e-2)
loss = model.loss(source, target)["loss"]
print(f"before: {loss.item():.2f}")

loss.backward()
optimiser.step()
optimiser.zero_grad()

print(f"after:  {model.loss(source, target)['loss'].item():.2f}")

# %% [markdown]
# `fit` repeats that step over the whole corpus, with a learning rate that rises and then falls. It is
# the loop under every experiment here, and this call takes a few seconds.

# %% tags=["hands-on"]
from genpapers.training import Schedule, fit

fit(model, data, Schedule(epochs=4, batch_tokens=1024, rate=3e-2)).plot()

# %% [markdown]
# Training never chose a token. Now the model has no true prefix, and must go on from its own. Here
# are two ways to choose, for one test sentence: the likeliest token at each step, and a draw from the
# model's distribution. The grammar allows several right translations. Which way finds more than one?

# %% tags=["hands-on"]
sentence = data.test[0][0]
print("source:", *data.tokenizer.decode([sentence]))
for way, strategy in {"greedy": Strategy(), "sampled": Strategy(temperature=1.0)}.items():
    outputs = decoding.System(model, strategy).decode([sentence] * 5)
    print(f"{way}, five times:", *data.tokenizer.decode(outputs), sep="\n    ")

# %% [markdown]
# ### What does a decoder need of a model?
#
# It needs to know nothing of LSTMs or attention. It asks a model for two things only, so the code
# in this notebook serves the LSTM, the Transformer of the GLAT notebook and GPT-2 alike. Greedy search
# and sampling are one loop, and differ only in `choose`: the argmax, or a draw.

# %%
lab.code(steps.Steps, sampling.extend)

# %% [markdown]
# Five decoders now get the same attention model. **Greedy** search takes the likeliest token, and
# **beam** search follows several prefixes at once. **Pure** sampling draws from $p$; **temperature**
# sharpens $p$ first, and **top-k** cuts off its tail.
#
# **Predict:** how many BLEU points lie between the best and the worst of the five? Is that more or
# less than attention is worth?

# %%
lab.run("decoding_setting")
lab.table("decoding_setting", "bleu", "bleu_over_greedy", "different", "distinct_2", "grammatical")
lab.view("decoding_setting", views.translations)

# %% [markdown]
# Variety is the price of quality: a search has one answer, however often you ask.
# Distinct-2 is the share of different word pairs in the whole test set's output. And here is where a
# fixed context runs out of room:

# %%
lab.plot(plots.SOURCE_LENGTH)

# %% [markdown]
# ## 2. Is the likeliest output the best one?
#
# Greedy search does not find the likeliest sentence, because a likely word can lead to unlikely ones.
# Beam search extends each of $B$ prefixes (`width`) by every token, and keeps the $B$ with the highest
# summed log-probability (`totals`). Every token lowers that sum, so short outputs have an advantage.
# Finished outputs are therefore compared by
#
# $$\text{score}(y) = \frac{1}{|y|^\alpha} \sum_t \log p(y_t \mid y_{<t}, x),$$
#
# where $\alpha = 0$ is the raw sum and $\alpha = 1$ the mean. That makes it hard to know when to stop:
# a prefix that trails now can still win by growing longer.

# %%
lab.code(beam.beam_step, beam.Beam.advance, beam.Beam.can_improve)

# %% [markdown]
# Here is a beam of three at work. Each column is a step, and each box a subword over its prefix's
# log-probability. The winner is blue. Under the tree is the *n-best list*, with its scores. Notice how
# little its entries differ.

# %%
lab.run("decoding_beam")
lab.sketch(plots.BEAM_TREE)
lab.view("decoding_beam", views.n_best)

# %% [markdown]
# **Play:** step through the search for a sentence of your own. Find a step at which the leading prefix
# does not come from the last step's leader: there, greedy search and the beam part ways. Then raise
# $\alpha$ to 2, which favours long outputs, and see how many more steps the search needs before it stops.

# %%
lab.play(views.BEAM)

# %% [markdown]
# **Predict:** a wider beam finds likelier outputs. Will BLEU keep rising with it?

# %%
lab.plot(plots.BEAM)
lab.verdict(10)

# %% [markdown]
# When a better search gives worse text, the fault is in what it searches for. There are two further
# repairs. **Blocking** bans any token that would repeat an n-gram. **Minimum Bayes risk** (MBR) gives
# up on the likeliest output: it draws $n$ samples, and returns the one that agrees best with the rest.
#
# MBR is only as good as its samples, so we also try it on samples with no token below 2% (the epsilon
# rule of section 5). The *narrowing* beam does not replace an output that has finished.

# %%
lab.code(rules.block_ngrams, mbr.minimum_bayes_risk)
lab.table("decoding_beam", "bleu", "bleu_over_greedy", "length", "repeats", "latency_ms")

# %% [markdown]
# ## 3. Must every step look at every word?
#
# The next two sections change the model's output layer, not the search: any decoder works on top. A
# softmax over $V$ words costs $V$ dot products, even to score one given word. Put each word $w$ into
# one of $K$ classes $c(w)$, and
#
# $$P(w \mid h) = P(c(w) \mid h) \; P(w \mid c(w), h)$$
#
# costs about $K + V/K$, which is least at $K = \sqrt{V}$. A binary tree takes the idea to its end, at
# about $\log_2 V$.

# %%
lab.code(ClassSoftmax.log_probability)

# %% [markdown]
# **Predict:** training scores one given word at each position. A search wants every word's
# probability. Which of them do classes make faster?

# %%
lab.run("decoding_layer_time")
lab.plot(plots.LAYER_TIME)
lab.by_setting("decoding_layer_time", "one_word_speedup", "batch_speedup")
lab.verdict(11)

# %% [markdown]
# ### Which words belong together?
#
# *Frequency bins* sort the words by count and cut the list. A *Huffman tree* also uses counts alone.
# *Brown clustering* looks for the classes that say most about the next word's class, by merging the
# pair that loses the least of their mutual information $I$. So it groups words that have the same
# neighbours, which is not always the same meaning.

# %%
lab.code(brown.brown_clusters)
lab.run("decoding_layer_quality")
lab.view("decoding_layer_quality", views.classes)

# %% [markdown]
# Each layer now goes into the paper's kind of language model, which reads the last four words, and
# into our translator.

# %%
lab.table("decoding_layer_quality", "perplexity", "bleu", "clustering_seconds")
lab.verdict(12)

# %% [markdown]
# ### Can greedy search save the work too?
#
# Taking the best word of the best class is tempting, and wrong. If a class of probability 0.6 holds
# three equal words, and a class of 0.4 holds one, the best word is in the second. But the exact answer
# still needs few classes:

# %%
lab.code(ClassSoftmax.best)
lab.table("decoding_layer_quality", "outside_best_class", "opened")

# %% [markdown]
# ## 4. How can a model write a word that it does not know?
#
# A headline needs the names in its story, and a small vocabulary lacks them. The
# **pointer-generator** reuses its attention as a second distribution, over the words of the source. A
# learnt switch $p_\text{gen}$ mixes the two at every step, for known words as well as unknown ones.

# %%
lab.code(pointer.mix)

# %% [markdown]
# By hand: the vocabulary has three words, 0 to 2. The source is word 1, an unknown word, and word 1
# again. The unknown word gets a column of its own, and word 1 is paid three times.

# %%
pointer.mix(
    p_vocab=torch.tensor([[0.5, 0.25, 0.25]]),
    attention=torch.tensor([[0.1, 0.6, 0.3]]),
    p_gen=torch.tensor([[0.5]]),
    source=torch.tensor([[1, 4, 1]]),
)

# %% [markdown]
# Such models tend to say the same thing twice. **Coverage** adds up the attention so far, shows the
# sum $c_t$ to the attention, and charges for looking at the same place again. As in the paper, it
# comes in only for a short last phase. The systems without it get that phase too.

# %%
lab.code(pointer.coverage_loss)

# %% [markdown]
# The task is to turn a news story's description into its headline. The **lead** baseline learns
# nothing: it copies the first words. In the paper, no model beat it.

# %%
lab.run("decoding_pointer")
lab.table("pointer", "rouge1", "rouge2", "rougeL", "rouge1_over_attention")
lab.table("pointer", "words", "unknown", "repeated", "p_gen_forced", "p_gen_decoding")
lab.plot(plots.LEARNING)
lab.view("decoding_pointer", views.headlines)

# %% [markdown]
# One headline in detail: the first that has a word from outside the vocabulary. The darker a word,
# the more the switch leaned to copying, and its row shows where the attention was.

# %%
lab.sketch(plots.ATTENTION)
lab.verdict(13, 14, 15, 16)

# %% [markdown]
# ## 5. What does each sampling rule cut?
#
# When many continuations are right, we want a sample and not the single likeliest text. But a model is
# least reliable in its tail, where tens of thousands of unlikely tokens add up to a likely mistake.
# A sampler `draw`s from whatever is left. Each rule is a small function from logits to logits, so
# they compose.

# %%
lab.code(sampling.draw, rules.temperature, rules.top_k, rules.nucleus)

# %% [markdown]
# Top-k keeps the same number of tokens whether the model is sure or not. The nucleus adapts, and so do
# the later rules, each in its own way. $H$ is the entropy of $p$.

# %%
lab.code(rules.typical, rules.epsilon, rules.eta, rules.min_p)

# %% [markdown]
# **Predict:** which rule removes nothing? Which one can remove the likeliest token?

# %%
lab.picture("decoding_rules", plots.rules)

# %% [markdown]
# **Play:** the same on a real distribution. The rules act in this order: the penalty $\theta$ on tokens
# that are already in the text (from the CTRL notebook), then temperature, top-k and the nucleus. Find a
# prompt after which a nucleus of 0.9 holds one token, and one after which it holds many.

# %%
lab.play(views.next_token(penalty.by_length))

# %% [markdown]
# Order matters when they compose, since each rule sees what the last one left, renormalised:

# %%
u = torch.tensor([[0.5, 0.2, 0.15, 0.1, 0.04, 0.01]]).log()
print("nucleus, then top-k:", rules.top_k(rules.nucleus(u, 0.8), 3).softmax(-1))
print("top-k, then nucleus:", rules.nucleus(rules.top_k(u, 3), 0.8).softmax(-1))

# %% [markdown]
# A sampler of your own is one more such function. It also gets each row's tokens so far. This one is
# *top-a*, which keeps the tokens with $p_i \ge a \cdot (\max p)^2$. It is to rescue the translator of
# section 1 from a temperature of 2.


# %% tags=["hands-on"]
def top_a(logits, history, a=0.2):
    p = logits.softmax(-1)
    return logits.masked_fill(p < a * p.amax(-1, keepdim=True) ** 2, -torch.inf)


for way, rule in {"no cut": None, "top-a": top_a}.items():
    outputs = decoding.System(model, Strategy(rule=rule, temperature=2.0)).decode([sentence] * 3)
    print(f"{way}:", *data.tokenizer.decode(outputs), sep="\n    ")

# %% [markdown]
# ### What does one bad token cost?
#
# From here on the model is GPT-2, with its published weights loaded into our own Transformer. (The
# `demo` trains a small stand-in.) It reads the start of a Wikipedia paragraph, and we draw its first
# token either from the nucleus of 0.95 or from the 5% outside it. Both texts then go on by nucleus
# sampling, and we measure two things on the *later* tokens: the model's surprise, $-\log p$, and the
# *pull of the prompt*,
#
# $$\log p(y_t \mid \text{prompt}, y_{<t}) - \log p(y_t \mid y_{<t}),$$
#
# which falls to zero when the text has drifted away from its prompt altogether. Pure sampling takes
# such a token about once in every twenty.

# %%
lab.run("decoding_drift")
lab.view("decoding_drift", views.drifts)
lab.plot(plots.DRIFT)
lab.table("decoding_drift", "surprise_change", "pull_change")

# %% [markdown]
# ## 6. Why does likely text read so badly?
#
# Search served the translator well. Holtzman et al. found that on open-ended text it *degenerates*.
# Their Table 1 lets each decoder continue the same prompts, and the aim is to be **close to the human
# row**, not to be lowest.
#
# | Statistic | Measures | Too low means | Too high means |
# | :-- | :-- | :-- | :-- |
# | Perplexity | how surprised the plain model is by the text | bland | incoherent |
# | Self-BLEU | how much each passage shares with the others | | all passages are alike |
# | Zipf coefficient | how steeply token counts fall with their rank | | few words do all the work |
# | Repetition | the share of passages that end in a loop | | stuck |
#
# Self-BLEU and Zipf depend on how many passages there are, so compare them only within one source. The
# paper's text and its script define a loop differently. "Repetition" is the script's, and the next
# column is the text's.

# %%
lab.code(diversity.ends_in_loop, diversity.ends_in_three_copies)
lab.run("decoding_degeneration")
lab.table("degeneration", "perplexity", "self_bleu", "zipf")
lab.table("degeneration", "repetition", "three_copies", "tokens")
lab.view("decoding_degeneration", views.continuations)
lab.verdict(1, 2, 7, 9)

# %% [markdown]
# ### Why can it not get out of a loop?
#
# Because each repeat is evidence for another. We make the model read one phrase over and over, and
# watch the probability that it gives to the phrase's tokens (their Figure 4).

# %%
lab.plot(plots.FEEDBACK)
lab.verdict(3)

# %% [markdown]
# People do not write what is likeliest. They keep saying things that the reader could not have
# guessed, since that is what writing is for (their Figure 2).

# %%
lab.sketch(plots.PROBABILITIES)
lab.verdict(4)

# %% [markdown]
# ### How much should be cut?
#
# No single $k$ suits every position. This is how many tokens it takes to hold 95% of the probability,
# along the human passages:

# %%
lab.sketch(plots.NUCLEUS_SIZES)
lab.verdict(8)

# %% [markdown]
# Each of $t$, $k$ and $p$ is a dial from greedy search to pure sampling. Below, a line is one dial,
# from cautious on the left to bold on the right, and the star is the target. The later rules have one
# setting each.

# %%
lab.run("decoding_tradeoff")
lab.plot(plots.TRADEOFF)
lab.table("decoding_tradeoff", "perplexity", "self_bleu", "repetition")
lab.verdict(5, 6)

# %% [markdown]
# ## 7. Can sampling be faster and stay the same?
#
# A large model scores several tokens in one pass almost as quickly as one, since most of the time goes
# into fetching its weights. **Speculative decoding** lets a cheap *draft* $q$ guess $g$ tokens, and has
# the *target* $p$ judge them all at once. The rule of acceptance makes the output's distribution
# exactly the target's, however bad the draft is.

# %%
lab.code(speculative.verify)

# %% [markdown]
# A guess is accepted with probability $a = \sum_x \min(p(x), q(x))$. If $a$ were the same everywhere, one
# pass of the target would yield $(1 - a^{g+1}) / (1 - a)$ tokens. Our target is GPT-2, and the drafts are
# distilgpt2, which has half its layers, and a table of word pairs. The number after each is $g$.
#
# **Predict:** distilgpt2 guesses far better. Which draft is faster? Will either beat plain sampling,
# with a target this small?

# %%
lab.run("decoding_speculative")
lab.table(
    "decoding_speculative",
    "acceptance",
    "tokens_per_pass",
    "predicted_per_pass",
    "tokens_per_second",
    "speedup",
)
lab.verdict(17)

# %% [markdown]
# ## 8. Which decoder, then?
#
# Ask how many outputs would be right.
#
# | Task | Pick | Because | See |
# | :-- | :-- | :-- | :-- |
# | The input decides the output, as in translation | a beam of about 5, normalised by length | wider beams cost time and gain little; without normalisation they lose | section 2 |
# | The same, and speed matters most | greedy search | it gives up a little BLEU for a fraction of the time | section 2 |
# | The output must reuse the input's rare words | a pointer, or subwords; coverage against repeats | no search can write a word that the model lacks | section 4 |
# | Many outputs are right, as in stories or dialogue | sampling with a cut that adapts, such as the nucleus | search loops, and pure sampling drifts | sections 5 and 6 |
# | Several different candidates for one input | cautious sampling; MBR can then choose among them | an n-best list is nearly one sentence | sections 1 and 2 |
# | The vocabulary is huge | classes, for training and scoring | they do not speed up a whole distribution | section 3 |
# | A large model is too slow | speculation, if a draft is far cheaper | it changes the time and nothing else | section 7 |
#
# Tune a sampler's dial for your own model, by comparing with human text. A value such as 0.95 belongs
# to the model that it was found on.
#
# ## 9. Where we differ from the papers
#
# | | The papers | Here | Effect |
# | :-- | :-- | :-- | :-- |
# | Optimiser | Adagrad and others | Muon and AdamW | the same for every system |
# | Output layers | 2 billion words, noise-contrastive training, a feature of phrase-based translation | Penn Treebank and Multi30k, exact likelihood | only the order of the layers compares; we quote no figures |
# | Summaries | news articles, 50,000 words, `<unk>` allowed | one or two sentences, 5,000 words, `<unk>` banned | copying matters more; the ban helps the baseline |
# | ROUGE | the Perl script | the same counts, without stemming | slightly lower |
# | Language model | GPT-2 Large on web text | distilgpt2 or GPT-2 on WikiText-2, without the sentences that lost a rare word | human text has a higher perplexity |
# | Table 1 | 5,000 passages, a beam of 16, stochastic beam search, human raters | far fewer, and a beam of 4 in `quick`; neither of the last two | self-BLEU and Zipf are lower |
# | Perplexity at a temperature | perhaps under the tempered model | always under the plain model | higher in those rows |
# | Drift | not measured | our own measure | |
#
# ## 10. The verdicts
#
# Each rule was fixed before the results were in, except that claim 9 was since made to compare equal
# amounts of text. A claim *holds* when the whole interval of each of its clauses is on the claimed side,
# *fails* when one is wholly on the other side, and is otherwise *undecided*.

# %%
lab.finish()

# %% [markdown]
# ## 11. What do the decoders make of your own text?
#
# Set `own_text` to a UTF-8 file, with a sentence or a paragraph on each line, or run
# `./run_all.sh demo decoding -p own_text FILE`. This trains a small language model on it, in a few
# minutes. Four decoders then continue the openings of held-out lines, with no penalty on repeats.

# %%
if mine := lab.own(own.train_ctrl, "own_text"):
    with mine.training():
        report = own.train_ctrl(*mine.files, mine.folder, own.Options(**mine.options), code="Text")
    writer, no_penalty = own.Writer(mine.folder, device), penalty.Penalty(theta=1.0)
    decoders = {
        "greedy": Strategy(),
        "beam 5": Strategy(beam=5),
        "pure sampling": Strategy(temperature=1.0),
        "nucleus 0.9": Strategy(nucleus=0.9),
    }
    cases = []
    for _, text in report["samples"][:2]:
        opening = " ".join(text.split()[:3])[:30]
        cases.append({"prompt": opening, "human": text})
        for name, decoder in decoders.items():
            [cases[-1][name]] = writer.generate("Text", opening, 48, decoder, no_penalty)
    mine.show(report, cases)

# %% [markdown]
# ## Try it
#
# 1. Find the $p$ at which distilgpt2 matches the human perplexity:
#    `./run_all.sh quick decoding -p experiments decoding_tradeoff -p top_ps 0.995,0.999`. Is it the same
#    for the larger model, with `-p gpt2 openai-community/gpt2`?
# 2. In `Beam.can_improve`, divide by the prefix's present length instead of the limit. Describe a model
#    on which that stops too early, then run `./run_tests.sh` to see one.
# 3. In `verify`, replace a rejected token by a draw from $p$ itself. Which tokens become too common?
#    The tests will tell you whether they notice.
# 4. Where does `top_a` lie in the figure of section 6? Put it into `decoding/experiments/degeneration.py`,
#    add `Row("top_a", "top-a", Strategy(rule=top_a), GREY, "s")` to `SAMPLERS`, and run
#    `./run_all.sh quick decoding -p experiments decoding_tradeoff`. The other rows stay in the cache.
#
# **Then write it yourself.** `genpapers assignment make decoding --out my_decoding` makes an assignment
# with a handout, checks that explain a mistake, and an experiment that runs on your own code. You write
# `temperature`, `draw`, `top_k` and `nucleus` (section 5), `beam_step` (section 2), and the pointer's
# `mix` and `coverage_loss` (section 4).
