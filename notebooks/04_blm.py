# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Blank Language Models: writing in any order
#
# A left-to-right model can only continue a text. But much writing is filling in: a template, a draft
# with holes, a broken inscription. A **Blank Language Model** (BLM) works on a *canvas* of words and
# blanks. It picks a blank, writes one word there, and decides whether new blanks open on either side.
# So it decides where to write and how much, and it cannot damage the words that it was given.
#
# This notebook replicates Shen, Quach, Barzilay and Jaakkola, *Blank Language Models* (EMNLP 2020,
# arXiv 2002.03079), with all four of its experiments. The paper's figures are those of its revised
# version, as its first author's thesis gives them, unless a table says otherwise.
#
# **What a run costs.** These are the budgets for two slow CPU cores. Finished work is cached, and
# an interrupted run resumes.
#
# | `profile` | Data | Trains | Time |
# | :-- | :-- | :-- | :-- |
# | `demo` | a built-in grammar | tiny models, to watch the machinery | about a minute |
# | `reference` | the committed records | nothing | seconds |
# | `quick` | Penn Treebank, Yahoo Answers | BLM and one baseline for each, one seed | within 25 minutes |
# | `quick --all` | also WikiText-2, Greek, Yelp | every system, one seed | about two hours |
# | `full` | the same | every system, larger, three seeds | wants a GPU |
# | `paper` | the paper's corpora, which you supply | the paper's sizes | several GPUs |
#
# **How to read the results.** Tables and figures keep three things apart: the **paper**'s figures,
# from far larger models; our committed **reference**; and **this run**. Compare systems within one of
# them, never across. Brackets and bars are 95% bootstrap intervals over test items and seeds, and
# differences are paired. A dash is a value that nobody measured.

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
experiments = None  # "all", or names such as "blm_restoration"; None for the profile's own
seeds = None  # how many seeds
epochs = None
training_steps = None  # in place of epochs, to try out a machine
device = "auto"  # cpu, cuda or mps
precision = "auto"  # float32 or bfloat16
reference = None  # the records to compare with: main, or a results folder
out = None  # the results folder
force = False  # True trains again, whatever the cache holds
mask_ratios = None  # for infilling, such as "0.2,0.7"
orders = None  # how many orders estimate a perplexity
own_text = None  # a text file of your own, for section 9

# %%
import math

import torch

from genpapers import own
from genpapers.blm import canvas, classifiers, likelihood, plots, search, templates, views
from genpapers.blm.length_aware import LengthBLM
from genpapers.blm.model import BLM
from genpapers.blm.paper import PAPER
from genpapers.report.lab import Lab

lab = Lab(
    PAPER, profile=profile, experiments=experiments, seeds=seeds, epochs=epochs,
    training_steps=training_steps, device=device, precision=precision, reference=reference,
    out=out, force=force, mask_ratios=mask_ratios, orders=orders, own_text=own_text,
)  # fmt: skip
lab.cost()

# %% [markdown]
# ## 1. How does a sentence grow from one blank?
#
# An **action** $a = (b, w, l, r)$ picks a blank $b$ of the canvas $c$, writes the word $w$, and opens a
# new blank on the left if $l = 1$ and on the right if $r = 1$. So `___` becomes `w`, `___ w`, `w ___` or
# `___ w ___`. A blank stands for one word *or more*, and the text is done when no blank is left.
#
# A Transformer reads the whole canvas afresh at each step. From its output $z_b$ at each blank, three
# heads make the three choices:
#
# $$p(a \mid c) = \underbrace{\mathrm{softmax}_b(u \cdot z_b)}_{\text{where}} \;
#   \underbrace{\mathrm{softmax}_w(W z_b)}_{\text{what}} \;
#   \underbrace{\mathrm{softmax}_{l, r}(\mathrm{MLP}(z_b, w))}_{\text{around}}.$$

# %%
lab.code(BLM.location_log_probs, BLM.word_log_probs, BLM.split_log_probs)

# %% [markdown]
# For a known sentence, the set of hidden words fixes both the canvas and the right action for each of
# them: $l = 1$ just when the word on its left is hidden too. Here is the paper's example, "customer
# service is awesome", as the ids 11 to 14, with only "is" shown. A blank is a negative number.

# %%
lab.code(canvas.hidden_beside, canvas.collapse)

# %%
tokens, hidden = torch.tensor([[11, 12, 13, 14]]), torch.tensor([[True, True, False, True]])
entries, covered_by = canvas.collapse(tokens, hidden)
left, right = canvas.hidden_beside(hidden)
print("canvas:", entries[0].tolist())
for j in (0, 1, 3):
    sides = f"l = {int(left[0, j] > 0)}, r = {int(right[0, j] > 0)}"
    print(f"word {tokens[0, j]}: the blank at {covered_by[0, j]}, {sides}")

# %% [markdown]
# With those targets, one pass over the canvas scores the action of every hidden word.

# %%
lab.code(BLM.action_log_probs, BLM.writing)

# %% [markdown]
# ### Train one yourself
#
# The network is an ordinary `nn.Module`: an encoder, and the heads `location`, `embedding` and
# `split`. Here is a small one, for a built-in grammar of toy English, and one batch of that grammar.
# Training hides a random part of each sentence; below are the first three, with their canvases.

# %% tags=["hands-on"]
from genpapers import blm

torch.manual_seed(0)
data = blm.data("grammar")
size = blm.Size(width=32, heads=2, feed_forward=64, encoder_layers=2, decoder_layers=0)
model = blm.BLM(len(data.tokenizer), size)
print(model)

# %% tags=["hands-on"]
[batch] = next(data.batches(512))
print("batch", tuple(batch.shape))
canvases, _ = canvas.collapse(batch, canvas.hide_at_random(batch))
for pair in zip(batch[:3].tolist(), canvases[:3].tolist(), strict=True):
    whole, partial = (" ".join(blm.names(data.tokenizer, row)) for row in pair)
    print(whole, partial.replace(" <pad>", ""), sep="\n  from ")

# %% [markdown]
# One step of training is the loss, its gradient, and an update. The loss, which section 2 derives, is
# in nats a word. It draws new canvases at each call, so we fix the seed to compare like with like.

# %% tags=["hands-on"]
optimiser = torch.optim.AdamW(model.parameters(), lr=1e-2)
torch.manual_seed(1)
loss = model.loss(batch)["loss"]
print(f"before: {loss.item():.2f}")

loss.backward()
optimiser.step()
optimiser.zero_grad()

torch.manual_seed(1)
print(f"after:  {model.loss(batch)['loss'].item():.2f}")

# %% [markdown]
# `fit` repeats that step over the whole corpus, with a learning rate that rises and then falls. It is
# the loop under every experiment here, and this call takes a few seconds.

# %% tags=["hands-on"]
from genpapers.training import Schedule, fit

fit(model, data, Schedule(epochs=5, batch_tokens=512, rate=2e-2)).plot()

# %% [markdown]
# Now let it fill a template, an action at a time. Nothing tells it how many words a blank hides. In
# the grammar, a cook goes with food and a singer with music, and the verb and the adjective are both
# kind or both unkind. Which of the two rules has it learnt in these few seconds?

# %% tags=["hands-on"]
for typed in ("___ cook hates ___ in Bamuke .", "of course , the ___ beautiful songs ___"):
    [[best]] = blm.fill(model, [blm.parse(data.tokenizer, typed)], width=5, budget=10)
    for step in best.trajectory():
        print(f"{step.score:6.1f} ", *blm.names(data.tokenizer, step.tokens))
    print()

# %% [markdown]
# ### Now every system
#
# `lab.run` does the same for each language model of section 3, and keeps the results. Afterwards,
# `lab.model("blm")` gives you any of them as a module, and `lab.data("blm")` its corpus. Below, the
# trained BLM writes a short sentence from nothing, and then a few more. `</s>` is an ordinary token
# that marks a sentence's end, which BLM writes only so that all the models count the same tokens.

# %%
lab.run("blm_perplexity")
lab.view("blm_perplexity", views.trajectory)
lab.view("blm_perplexity", views.samples)

# %% [markdown]
# ## 2. How can it learn, when a sentence has $n!$ histories?
#
# Each order $\sigma$ of a sentence's $n$ words is a different *trajectory* to the same text, so
#
# $$p(x) = \sum_\sigma \prod_{t=0}^{n-1} p(a_t \mid c_t).$$
#
# That sum is out of reach, but Jensen's inequality gives a bound that is a plain average:
#
# $$\log p(x) \ge \log n! + \frac{1}{n!} \sum_\sigma \sum_t \log p(a_t \mid c_t).$$
#
# The bound is tight when all orders are equally likely. So raising it teaches the model *every* order,
# which is what infilling needs. The naive estimator draws one order and one step, and pays a whole
# pass for one action. The efficient one notices that every hidden word could have been next.

# %%
lab.code(likelihood.naive_loss, likelihood.bound_loss, likelihood.efficient_loss, BLM.loss)

# %% [markdown]
# On a short sentence we can check all this, because the $n!$ orders pass through only $2^n$ canvases.
# Let $F(S)$ be the probability of reaching, by any order, the canvas that shows the set $S$ of words.

# %%
lab.code(likelihood.sum_orders)

# %% [markdown]
# A case to check by hand, with two words. Row $s$ is the canvas that shows the words whose bits are
# set in $s$. One order has $0.3 \times 0.5$, and the other $0.2 \times 0.4$.

# %%
actions = torch.tensor([[0.3, 0.2], [1.0, 0.5], [0.4, 1.0], [1.0, 1.0]]).log()
print(f"p(x) = {math.exp(likelihood.sum_orders(actions)):.2f}")

# %% [markdown]
# **Predict:** how far is the bound from the exact loss? Which two rows must agree with it?

# %%
lab.table("blm_estimators", "loss", "deviation")
lab.verdict(1)

# %% [markdown]
# ### What does a search find?
#
# Greedy decoding takes the best blank, and then the best $(w, l, r)$ together. A beam keeps several
# canvases. Either can keep opening blanks for ever, so each canvas has a budget of words, three for
# each of its first blanks; once that is tight, only actions that close blanks are allowed.

# %%
lab.code(search.next_actions, BLM.options)

# %% [markdown]
# The search repeats that step, as `expand`, until no canvas that could still win has a blank.

# %%
lab.code(search.search)

# %% [markdown]
# A search follows single trajectories, but a text's probability is the sum over all of its own. A
# filler of three words has six orders to add up, and a filler of one word has one. So the search's
# winner need not be the likeliest text:

# %%
lab.view("blm_perplexity", views.best_trajectory)

# %% [markdown]
# ## 3. Is it a good language model?
#
# For long sentences we estimate the sum from $m$ random orders. The estimate of $p(x)$ is unbiased,
# so that of its *logarithm* is too low on average, and the perplexity too high. To afford many orders,
# the left panel has a smaller sample than the table below, and so another level.

# %%
lab.code(likelihood.monte_carlo)
lab.plot(plots.ORDERS)
lab.verdict(2)

# %% [markdown]
# The baselines are three left-to-right models, and the **Insertion Transformer** (InsT), which also
# writes in any order but has no blanks: it may insert into any gap, and must decide when to stop. All
# of ours read the same pieces of text, count the same tokens and train for the same number of epochs.
#
# **Predict:** BLM has to learn $n!$ ways to write each sentence. What will that cost it?

# %%
lab.by_setting("perplexity", "perplexity", "parameters")
lab.verdict(3)

# %% [markdown]
# WikiText-103 has a hundred times the words of Penn Treebank, and wants several GPUs. Only the `paper`
# profile trains on it, and then it is a column of the table above. These are the paper's figures.

# %%
lab.table("blm_wikitext103", "perplexity", "parameters")

# %% [markdown]
# ## 4. Does it fill gaps better than its rivals?
#
# We hide a share $r$ of a document's words at random, and turn each hidden run into one blank, so that
# its length is unknown. BLEU compares the whole filled document with the original. Most of that is
# given, so read every score against **no infill**, which merely deletes the blanks. An output *fails*
# if it loses a given word, leaves a blank empty, or writes outside the blanks.
#
# | System | How it fills | Can it fail? |
# | :-- | :-- | :-- |
# | InsT, confined | inserts only where the template allows | yes: it may stop with a gap empty |
# | InsT, forced | serves the empty gaps first | no |
# | seq2seq-full | translates the template into the whole document | yes |
# | seq2seq-fill | translates it into a list of fillers | yes: their number may be wrong |
# | MLM | is **told** each gap's length, and fills one mask at a time | no |

# %%
lab.run("blm_infilling")
lab.plot(plots.INFILLING)
lab.by_setting("infilling", "bleu", "failure")
lab.view("blm_infilling", views.fillings)
lab.verdict(4, 5, 6, 7, 8)

# %% [markdown]
# **Play:** type a canvas of your own, with `___` for each blank, and step through the actions that fill
# it. The bars are the three heads of section 1. Does the model begin with the blank that you would?

# %%
lab.play(views.CANVAS)

# %% [markdown]
# Fluency is the perplexity under a left-to-right model that is none of the systems. Lower than the
# original text does not mean better than it: a search prefers bland words.

# %%
lab.by_setting("infilling", "fluency")
lab.verdict(9)

# %% [markdown]
# ## 5. Can it restore an ancient inscription?
#
# On a damaged stone, an epigraphist can often tell *how many* letters are lost. The **length-aware**
# L-BLM uses that. Each blank says its length $k$, and an action says how many $l$ of the other $k - 1$
# letters lie to the left of the new one. No budget is needed, and no filler can be too long.

# %%
lab.code(LengthBLM.letter_log_probs, LengthBLM.loss, LengthBLM.sides)

# %% [markdown]
# The texts are Greek inscriptions and papyri, without accents. **Pythia** spells out one gap at a
# time, and **Pythia-Word** also sees the whole words around it. The floor is a character 5-gram model,
# with a search that takes in the letters on both sides of a gap. It is a hard floor to clear in
# minutes, so all three networks start with a layer that learns to spell from every known letter.

# %%
lab.run("blm_restoration")
lab.by_setting("restoration", "cer")
lab.plot(plots.RESTORATION)

# %% [markdown]
# A historian would want a shortlist, not one answer. These are two held-out inscriptions, with L-BLM's
# five best readings and each one's share of their probability. Wrong letters are underlined. (The texts
# are from [IGCyr and GVCyr](https://doi.org/10.60760/unibo/igcyrgvcyr2), Dobias-Lalou et al. 2024.)

# %%
lab.view("blm_restoration", views.inscriptions)
lab.verdict(10)

# %% [markdown]
# ## 6. Can it turn a bad review into a good one?
#
# Blank the words that carry the sentiment, and let a BLM that has read only the *other* sentiment fill
# them. That needs no pairs of sentences, and no label as an input. There are two ways to find the words:

# %%
lab.code(classifiers.Markers, classifiers.attention_masks)

# %% [markdown]
# **Best of 10** draws ten fillings and keeps the one that the masking classifier likes best.
# **First accepted** is our variant: of a beam's ten best, the likeliest that the classifier passes.
# **Delete-and-Retrieve** borrows the markers of a similar sentence, and **Mask-and-Infill** is a
# pretrained BERT, fine-tuned to fill masks in a given sentiment.
#
# Accuracy is the verdict of a separate classifier, which none of the systems has seen, so its labels
# are a model's. BLEU is against a person's rewrite. Each is easy to win alone, as the first row shows
# for BLEU.

# %%
lab.run("blm_sentiment")
lab.table("sentiment", "accuracy", "bleu", "bleu_over_canvas")
lab.table("sentiment", "judge_accuracy")
lab.view("blm_sentiment", views.transfers)
lab.verdict(11, 12, 13)

# %% [markdown]
# ## 7. Where we differ from the paper
#
# | | The paper | Here | Effect |
# | :-- | :-- | :-- | :-- |
# | Network | 6 layers of width 512, norm last, Adam | smaller; norm first, rotary positions, Muon and AdamW | the same for every system |
# | Training | hundreds of thousands of steps | a few thousand in `quick` | any-order models suffer most |
# | Perplexity | 1,000 orders, the whole test set; baselines quoted, with longer contexts | fewer orders, a sample; baselines trained alike | ours is too high for BLM and InsT |
# | Decoding | a beam; gives up at a length limit | greedy, with a budget; the 32 likeliest words enter the joint choice | no output keeps a blank |
# | InsT's stop | a closing token in the last gap | one more choice beside the gaps | none expected |
# | Yahoo Answers | 100,000 documents, 20,000 words, a pretrained outside model | 19,000 documents, 5,000 words in `quick`; the outside model is a Transformer of ours, trained on the same documents | a rare word is never guessed; given ones come back as they were |
# | Greek | 18 million characters, contexts of 1,000 | half a million, mostly papyri; contexts of 64 in `quick` | higher error rates |
# | L-BLM's heads | $p(b) \, p(w \mid b) \, p(l \mid b, w)$, all learnt | every hidden position equally likely, then $p(w \mid b, l)$ | the same actions, learnt sooner |
# | L-BLM's training | any subset of the letters hidden | a few gaps hidden, as in the test | learnt sooner |
# | First layer for letters | an embedding | also two LSTMs over hashed n-grams, with a loss of their own | for L-BLM and Pythia alike; without it, L-BLM was worse than the floor |
# | Pythia | all LSTMs, a beam of 20 | L-BLM's layers, and its beam of 3 | unknown |
# | Frequency mask | every marker | no marker that holds a shorter one | fewer words are hidden |
# | Attention mask | attention over LSTM states | the LSTM chooses, and the words' own vectors vote | attention rests on polar words |
# | Mask-and-Infill | all of BERT learns; the sentiment is a segment embedding | its top two layers learn, from a tenth of the sentences or less in `quick`; the sentiment is the first word | weaker conditioning |
#
# ## 8. The verdicts
#
# Each rule was fixed before the results were in. A claim *holds* when the whole interval of each of
# its clauses is on the claimed side, *fails* when one is wholly on the other side, and is otherwise
# *undecided*. A claim that fails after minutes of training may still be true after days.

# %%
lab.finish()

# %% [markdown]
# ## 9. Can it fill gaps in your own text?
#
# Set `own_text` to a UTF-8 file, with a sentence or a paragraph on each line, or run
# `./run_all.sh demo blm -p own_text FILE`. This trains a small BLM on it, in a few minutes. It then hides
# every fourth word at the start of held-out lines, and fills them in again.

# %%
if mine := lab.own(own.train_infiller, "own_text"):
    with mine.training():
        report = own.train_infiller(*mine.files, mine.folder, own.Options(**mine.options))
    infiller, cases = own.Infiller(mine.folder, device), []
    for [text] in report["samples"]:
        words = own.units.split(text, characters=False)[:40]
        template = templates.show(words, hidden=[at % 4 == 1 for at in range(len(words))])
        [filled] = infiller.fill([template])
        cases.append({"template": template, "human": " ".join(words), "BLM": filled})
    mine.show(report, cases)

# %% [markdown]
# ## Try it
#
# 1. How much of BLM's perplexity is the estimator's fault? Run `./run_all.sh quick blm -p orders 100`.
#    It trains nothing again.
# 2. What is left of a document at `-p mask_ratios 0.7,0.9`? Predict the BLEU of no infill first.
# 3. In `bound_loss`, drop the factor $n / (n - t)$. Which canvases then count for more? Run
#    `./run_tests.sh` to see which worked value objects.
#
# **Then write it yourself.** `genpapers assignment make blm --out my_blm` makes an assignment with a
# handout, checks that explain a mistake, and an experiment that runs on your own code. You write
# `hidden_beside` and `collapse` (section 1); `hide_at_random`, `bound_loss` and `sum_orders` (section
# 2); `monte_carlo` (section 3); and `template` (section 4).
