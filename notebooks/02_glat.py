# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # GLAT: a whole translation in one pass
#
# An ordinary translator writes one token at a time, so a sentence of $T$ tokens costs $T$ passes
# through the decoder. A *non-autoregressive* translator writes all of them at once. It is much
# faster and much worse. The **Glancing Transformer** narrows the gap by changing only the training:
# let the model try, count its mistakes, show it that many words of the answer, and train it on the
# rest.
#
# This notebook replicates Qian et al., *Glancing Transformer for Non-Autoregressive Neural Machine
# Translation* (ACL 2021, arXiv 2008.07905), on image captions from English to German.
#
# **What a run costs.** These are the budgets for two slow CPU cores. Finished work is cached, and
# an interrupted run resumes.
#
# | `profile` | Data | Trains | Time |
# | :-- | :-- | :-- | :-- |
# | `demo` | a built-in grammar | tiny models, to watch the machinery | about a minute |
# | `reference` | the committed records | nothing | seconds |
# | `quick` | Multi30k | the headline systems, one seed | within 35 minutes |
# | `full` | Multi30k | every system, larger, three seeds | wants a GPU |
# | `paper` | the paper's corpora, which you supply | the paper's sizes | several GPUs |
#
# **How to read the results.** Tables and figures keep three things apart: the **paper**'s figures,
# on its own far larger corpora; our committed **reference**; and **this run**. Compare systems
# within one of them, never across. Brackets and bars are 95% bootstrap intervals over test
# sentences and seeds, and differences are paired. A dash is a value that nobody measured.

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
experiments = None  # "all", or names such as "glat_main,glat_ratio"; None for the profile's own
seeds = None  # how many seeds
epochs = None
training_steps = None  # in place of epochs, to try out a machine
device = "auto"  # cpu, cuda or mps
precision = "auto"  # float32 or bfloat16
reference = None  # the records to compare with: main, quick, or a results folder
out = None  # the results folder
force = False  # True trains again, whatever the cache holds
ratios = None  # fixed glancing ratios, such as "0.1,0.3"
final_ratios = None  # where the ratios that fall from 0.5 end
beam_widths = None  # for AT with beam search
own_source = None  # a file of your own sentences, or a table of pairs, for section 11
own_target = None  # their translations, line by line

# %%
import torch

from genpapers import own
from genpapers.glat import ctc, decoding, glancing, inputs, plots, views
from genpapers.glat.model import NAT, make_slots, unglanced_loss
from genpapers.glat.paper import PAPER
from genpapers.report.lab import Lab
from genpapers.text.special import BLANK

lab = Lab(
    PAPER, profile=profile, experiments=experiments, seeds=seeds, epochs=epochs,
    training_steps=training_steps, device=device, precision=precision, reference=reference,
    out=out, force=force, ratios=ratios, final_ratios=final_ratios, beam_widths=beam_widths,
    own_source=own_source, own_target=own_target,
)  # fmt: skip
lab.cost()

# %% [markdown]
# ## 1. What may a prediction depend on?
#
# All four models below are the same Transformer: autoregressive (AT), non-autoregressive (NAT), masked
# and glancing. They differ in what the decoder reads at each of its positions, which we call *slots*,
# and in which of the target tokens $y_1 \dots y_T$ it is trained on. Each objective is maximised;
# $X$ is the source, of $N$ tokens. Blue boxes are tokens of the reference translation, and blue
# arrows are what a prediction learns from them.

# %%
lab.picture("glat_objectives", plots.objectives)

# %% [markdown]
# - **AT** sees the true prefix. At test time it must wait for its own prefix, so it takes $T$ passes.
# - **Vanilla NAT** reads vectors $h_t$ copied from the source, and no target token. One pass is
#   enough, but each slot chooses alone. If "thank you" can be *danke schön* or *vielen Dank*, nothing
#   stops the first slot from choosing *vielen* and the second *schön*.
# - **The masked model** (Mask-Predict) sees a random part of the target and predicts the rest, the
#   set $M$. It learns how words depend on each other, and uses that over several passes.
# - **The glancing model** sees a set $G$ of target tokens that shrinks as it improves. At test time
#   $G$ is empty: it is vanilla NAT again, with better weights.
#
# ### What does the decoder read, if not a prefix?
#
# It needs one input for each slot. The simplest is a *uniform copy*, which stretches the $N$ encoded
# source tokens over $T$ slots. Section 7 tries the other ways. In the code, `slots` is always a mask
# of shape (batch, time) that is false on padding.

# %%
lab.code(inputs.uniform_positions)

# %% [markdown]
# ## 2. What happens in one glancing step?
#
# The first pass guesses $\hat{Y}$ (`guess`) with no help. Its distance $d$ (`distance`) from the
# reference $Y$ (`target`), times a ratio $\lambda$ (`ratio`), is the number of tokens to show:
#
# $$S = \lfloor \lambda \, d(Y, \hat{Y}) \rfloor, \qquad d(Y, \hat{Y}) = \sum_{t=1}^{T} [\hat{y}_t \ne y_t].$$
#
# The set $G$ (`shown`) is then $S$ slots drawn from the *whole* sentence: the errors decide how many,
# never which. In those slots the reference token's embedding replaces $h_t$. The second pass is
# trained on the slots that are left, and $\lambda$ falls from 0.5 to 0.3 as the training's `progress`
# goes from 0 to 1.

# %%
lab.code(glancing.Glancing.glance, NAT.loss)

# %% [markdown]
# They rest on four small functions. `self.count` is `hamming`, and `self.choice` is a random number
# for each slot, unless you pass other rules, as section 7 does.

# %%
lab.code(glancing.hamming, glancing.glance_counts, glancing.choose_slots, unglanced_loss)

# %% [markdown]
# A case to check by hand: a guess with seven errors and a guess with one, at $\lambda = 0.5$.

# %%
target = torch.tensor([[11, 12, 13, 14, 15, 16, 17, 18], [11, 12, 13, 14, 15, 16, 17, 18]])
guess = torch.tensor([[11, 11, 11, 11, 11, 11, 11, 11], [11, 12, 13, 14, 15, 16, 17, 17]])
distance = glancing.hamming(guess, target, slots=torch.ones_like(target).bool())
print("errors:", distance.tolist(), " shown:", glancing.glance_counts(distance, 0.5).tolist())

# %% [markdown]
# ### Train one yourself
#
# The network is an ordinary `nn.Module`. Here is a small one, for a built-in grammar that translates
# toy English into a toy German, and one batch of that grammar. Rows are padded with 0.

# %% tags=["hands-on"]
from genpapers import glat

torch.manual_seed(0)
data = glat.data("grammar", vocabulary=640)
size = glat.Size(width=48, heads=2, feed_forward=96, encoder_layers=1, decoder_layers=2)
model = glat.NAT(len(data.tokenizer), size, glancing=glat.Glancing())
print(model)

# %% tags=["hands-on"]
source, target = next(data.batches(512))
print("source", tuple(source.shape), data.tokenizer.pieces(source[0].tolist()))
print("target", tuple(target.shape), data.tokenizer.pieces(target[0].tolist()))

# %% [markdown]
# One step of training is the loss, its gradient, and an update. The loss also reports the shares of
# slots that the first pass got wrong (`wrong`) and that the second was shown (`glanced`): an untrained
# model is wrong in most slots, so it sees over a third of the answer.

# %% tags=["hands-on"]
optimiser = torch.optim.AdamW(model.parameters(), lr=1e-2)
losses = model.loss(source, target)
print("before:", {name: round(value.item(), 2) for name, value in losses.items()})

losses["loss"].backward()
optimiser.step()
optimiser.zero_grad()

losses = model.loss(source, target)
print("after: ", {name: round(value.item(), 2) for name, value in losses.items()})

# %% [markdown]
# `fit` repeats that step over the whole corpus, with a learning rate that rises and then falls. For the
# blocks' matrices it uses Muon, an optimiser that learns in fewer steps than AdamW. `fit` is the loop
# under every experiment here, and this call takes a few seconds.

# %% tags=["hands-on"]
from genpapers.training import Schedule, fit

fit(model, data, Schedule(epochs=2, batch_tokens=512, rate=2e-2)).plot()

# %% [markdown]
# To translate, the model sees no reference: it predicts a length, and fills every slot in one pass.
# The grammar allows several right translations of a sentence, and all the slots must agree on one.

# %% tags=["hands-on"]
sources = data.test[0][:4]
outputs = glat.System(model).translate(sources)
for pair in zip(sources, outputs, strict=True):
    print(*data.tokenizer.decode(pair), sep="\n  -> ")

# %% [markdown]
# ### Now every system
#
# `lab.run` does the same for each system of the main table, all with the same data, size and number
# of epochs, and keeps the results. It then scores them, and times them side by side. Afterwards,
# `lab.model("glat")` gives you any of them as a module, and `lab.data("glat")` its corpus.

# %%
lab.run("glat_main")

# %% [markdown]
# Here is one step of the trained GLAT on a test sentence. Tokens are subwords, and "▁" begins a
# word. Look at whether the slots beside a shown token change in the second pass.

# %%
lab.view("glat_main", views.glancing_step)

# %% [markdown]
# **Play:** raise $\lambda$ from 0, and watch the second pass. How few tokens must be shown before the
# rest fall into place? Then reword the reference: the model cannot know which wording you want until
# it has glanced at it.

# %%
lab.play(views.GLANCING)

# %% [markdown]
# Since $S$ follows $d$, the help should withdraw by itself as the model learns. On human
# translations the errors never reach zero: a right translation is often not the reference.

# %%
lab.plot(plots.GLANCED)

# %% [markdown]
# ## 3. How does each sentence of a batch get its own length?
#
# AT stops when it writes an end token. A one-pass model must know $T$ before it writes anything. So
# a [LENGTH] token goes in front of the source, and its encoded state is classified into a length.
# Training always uses the true length. At test time each sentence gets as many slots as were
# predicted for it; the batch is padded on the right to the longest, and attention ignores the padding.

# %%
lab.code(NAT.predict_lengths, make_slots, decoding.one_pass)

# %%
lab.view("glat_main", views.batch_lengths)

# %% [markdown]
# **Predict:** how often is the length exactly the reference's, and how much BLEU would it be worth
# to know it? The last column tells the model the true length, so it is a diagnosis and not a system.

# %%
lab.table("glat_lengths", "length_exact", "length_within_2", "bleu", "bleu_true_length")

# %% [markdown]
# ## 4. Can a model do without one exact length?
#
# The paper adds two remedies for a wrong length.
#
# **Noisy parallel decoding (NPD)** decodes seven lengths around the predicted one as a single batch,
# and keeps the candidate with the best mean log-probability. The judge is the AT model, which can
# *score* a finished sentence in one pass, or else the one-pass model itself.

# %%
lab.code(decoding.length_candidates)
lab.view("glat_main", views.candidates)

# %% [markdown]
# **Connectionist temporal classification (CTC)** predicts no length. It fills $2N$ slots with tokens
# and blanks, merges adjacent repeats, and then drops the blanks. Training adds up the probability
# of every such *alignment* $a$ that collapses to the reference:
#
# $$p(Y \mid X) = \sum_{a \to Y} \prod_{t=1}^{2N} p(a_t \mid X).$$
#
# A word that comes one slot late is no longer an error. To glance, we need to know what belongs in
# each slot, so the first pass is compared with the reference's likeliest alignment. The rare target
# that cannot fit into its slots adds nothing to the loss.

# %%
lab.code(ctc.collapse, ctc.alignment_table, ctc.arrivals_at, ctc.sum_alignments)

# %% [markdown]
# By hand: a blank keeps a true repeat apart. If all tokens score alike, `sum_alignments` counts the
# alignments: two different tokens fit into three slots in five ways, two equal tokens in only one.

# %%
print("collapsed:", ctc.collapse(torch.tensor([[11, 11, BLANK, 11, 12, 12]])).tolist())
targets, three_slots = torch.tensor([[11, 12], [11, 11]]), torch.ones(2, 3).bool()
ways = ctc.sum_alignments(torch.zeros(2, 3, 5), targets, three_slots).exp()
print("alignments:", ways.round().tolist())
lab.view("glat_main", views.ctc_slots)

# %% [markdown]
# The best token of each slot is not the best sentence. A word that might go in any of three slots
# can lose all three to the blank, so CTC's outputs come out short. We subtract a *blank
# penalty* from the blank's logit, chosen for each model on the validation split. The paper does not, so
# here is what it is worth.

# %%
lab.table("glat_blank_penalty", "blank_penalty", "bleu_no_penalty", "bleu")

# %% [markdown]
# ## 5. Does glancing help a one-pass decoder?
#
# *The paper's Tables 1 and 2.* On WMT14 English to German, the paper has GLAT at 25.2 BLEU, between
# vanilla NAT at 20.4 and AT at 27.5. All its one-pass models learn from distilled targets. Ours
# learn from the human translations, which is harder, unless a row says "distilled" (section 8).
#
# **Predict:** will GLAT land nearer to NAT or to AT? Will it beat CTC?
#
# Outputs are scored as decoded. Many published scores remove repeated tokens first, so that
# score has a column of its own.

# %%
lab.table("glat_main", "bleu", "bleu_without_repeats", "bleu_over_nat")
lab.verdict(1, 10)

# %% [markdown]
# A second look: the distance to AT, and the test set of 2017, whose captions are further from the
# training data. For the built-in grammar, where every right translation is known, the table also
# counts the outputs that are wholly right. That is hard for CTC: with no length to keep to, it can follow
# both word orders at once, and name the town twice.

# %%
lab.table("glat_main", "bleu_over_at", "bleu_2017", "grammatical")

# %% [markdown]
# ### What do the errors look like?
#
# When two translations put a word in neighbouring slots, both slots may choose it. The *repetition
# ratio* is the share of output subwords that equal the one before, measured before anything is
# merged or removed. CTC merges repeats by design.

# %%
lab.table("glat_main", "repetition")
lab.verdict(8)

# %% [markdown]
# These are the first sentences of the test set, not chosen ones.

# %%
lab.view("glat_main", views.samples)

# %% [markdown]
# ### Does the gain fade on long sentences?
#
# *The paper's Figure 4.* There, GLAT's gain over NAT is largest on the longest sources, and on the
# shortest it even beats AT. Captions are short, so our buckets are narrower than the paper's.

# %%
lab.plot(plots.SOURCE_LENGTH)
lab.table("glat_source_length", "sentences", "bleu_over_nat", "bleu_over_at", systems=["glat"])
lab.verdict(11)

# %% [markdown]
# ## 6. How much faster is one pass?
#
# *The paper's Figure 3.* It reports 15.3 times AT's speed on one GPU, for NAT and GLAT alike. We time
# from source tokens to output tokens, one sentence at a time, after a warm-up. AT uses its key/value
# cache and the same layers as the others, and NPD's time includes its reranker.
#
# Two baselines keep the comparison fair. AT with beam search is the quality to aim for. AT with a
# deep encoder and a *one-layer decoder* has about as many weights, but pays for only one layer at
# each token: it is the strongest objection to one-pass decoding.
#
# **Predict:** which systems will lie on the frontier, where nothing else is both better and faster?

# %%
lab.plot(plots.SPEEDUP)

# %% [markdown]
# A small number beside a point is its beam width or its number of passes. The table also gives each
# system 128 sentences at once.

# %%
lab.table("glat_main", "speedup", "latency_ms", "batched_speedup", "throughput")
lab.verdict(2, 9)

# %% [markdown]
# A speed-up belongs to a machine. A GPU mostly waits for its next instruction with models this
# small, so it counts passes, and more slots or sentences come almost free. A CPU pays for the
# arithmetic: NPD's seven candidates are dear, and in a batch AT keeps the processor busy too, which
# leaves one pass little to save. We keep a reference of each kind, and here is the other one.

# %%
lab.other_reference("glat_main", "bleu", "speedup", "latency_ms", "batched_speedup", "throughput")

# %% [markdown]
# It belongs to a corpus, too: AT's time grows with the sentence, so longer text would show more.

# %%
lab.plot(plots.LATENCY)

# %% [markdown]
# ## 7. Which parts of glancing matter?
#
# ### Must the count follow the errors?
#
# *The paper's Tables 3 and 4.* The simpler rule is $S = \lfloor \text{ratio} \cdot T \rfloor$, which
# needs no first pass. The ratio may be fixed, or fall from 0.5. On IWSLT16 the paper finds 24.7 BLEU
# with no glancing, 27.1 with the best fixed ratio, 28.2 with the best falling ratio and 29.6 with
# the adaptive count.

# %%
lab.code(glancing.Masking.glance)

# %% [markdown]
# **Predict:** a model trained with a fixed ratio has always had help, and at test time it gets
# none. Is that better or worse than never having had any?

# %%
lab.run("glat_ratio")
lab.plot(plots.RATIO)

# %% [markdown]
# Differences are from GLAT, whose $\lambda$ falls to 0.3. The verdicts pick the best setting of each
# rule on the validation split, and only then compare on the test split.

# %%
lab.table("glat_ratio", "bleu", "difference", "bleu_valid", systems=["fixed"])
lab.table("glat_ratio", "bleu", "difference", "bleu_valid", systems=["decreasing", "adaptive"])
lab.verdict(3, 4, 5)

# %% [markdown]
# ### Does it matter which slots are shown?
#
# *The paper's Table 5.* Instead of drawing slots uniformly, we may weight them by the first pass's
# probability of the reference token, $p_{\text{ref}}$, or by $1 - p_{\text{ref}}$; or take the slots
# where the first pass is most or least sure of its own guess. The paper finds all five within 0.8
# BLEU. Differences are from the random choice.

# %%
lab.code(glancing.at_random, glancing.p_ref, glancing.most_confident)
lab.run("glat_selection")
lab.table("glat_selection", "bleu", "difference")
lab.verdict(12)

# %% [markdown]
# ### Should a shifted sentence count as wrong?
#
# *The paper's Table 6.* A guess that is right but one slot late has a large Hamming distance and a
# small Levenshtein distance. The loss is taken slot by slot, so the stricter measure may be the
# fitter one; the paper has it ahead by 0.2 to 0.9 BLEU.

# %%
target, late = torch.tensor([[11, 12, 13, 14, 15, 16]]), torch.tensor([[11, 11, 12, 13, 14, 15]])
for measure in (glancing.hamming, glancing.levenshtein):
    print(measure.__name__, measure(late, target, torch.ones_like(target).bool()).item())

# %%
lab.run("glat_distance")
lab.table("glat_distance", "bleu", "difference")
lab.verdict(13)

# %% [markdown]
# ### What separates GLAT from Mask-Predict?
#
# *The paper's Table 7.* Two things: Mask-Predict draws the count uniformly, and its hidden slots read
# [MASK] instead of a copy of the source. We swap in each alone, and decode in one pass. In the paper
# the first costs 6 BLEU and the second almost nothing.

# %%
lab.run("glat_masking")
lab.table("glat_masking", "bleu", "difference")
lab.verdict(6, 7)

# %% [markdown]
# ### Does it matter how the source is copied?
#
# The paper describes a uniform and a soft copy of the encoder's *output*. Its experiments use
# neither, but an attention from target positions over the source's *word embeddings*. It has no table
# for this. A uniform copy of the embeddings lets us tell what is copied from how.

# %%
lab.code(inputs.soft_copy, inputs.PositionAttention)
lab.run("glat_copying")
lab.table("glat_copying", "bleu", "difference")

# %% [markdown]
# ## 8. What do distillation and further passes add?
#
# ### Are a model's translations easier to learn than people's?
#
# In *sequence-level distillation* the AT model translates the training sources, and its outputs
# replace the human targets. It tends to say the same thing in the same way, so the slots have fewer
# translations to mix up. Validation and test references stay human. The figures to compare with
# come from a follow-up paper, where NAT gains 6.0 BLEU and GLAT 2.0.

# %%
lab.run("glat_distillation")
lab.table("glat_distillation", "bleu", "difference")
lab.verdict(15)

# %% [markdown]
# ### Has GLAT anything left to gain from a second pass?
#
# *The paper's Figure 5.* Mask-Predict's decoding hides the least likely tokens and predicts them
# again, given the rest. GLAT can do the same, since it was trained to read shown tokens. In the
# paper this adds at most 0.3 BLEU to GLAT with NPD, and 9 to Mask-Predict.

# %%
lab.code(decoding.mask_predict)
lab.run("glat_passes")
lab.plot(plots.PASSES)
lab.verdict(14)

# %% [markdown]
# ## 9. Where we differ from the paper
#
# | | The paper | Here | Which way it may push |
# | :-- | :-- | :-- | :-- |
# | Corpus | WMT and IWSLT | Multi30k captions | short sentences lower every speed-up |
# | Targets | distilled | human, unless marked | one-pass models are further from AT |
# | Metric | tokenised BLEU | cased sacreBLEU | scores cannot be compared, only gaps |
# | Network | Transformer base, learned positions | smaller; norm first, no biases, sinusoids and rotary positions | the same for every system |
# | Optimiser | Adam, a rate that falls as an inverse square root, averaged checkpoints | Muon and AdamW, a rate that holds and then falls to zero, the last checkpoint | the same for every system |
# | Dropout | 0.1 | none in `quick`, 0.25 in `full` | the same for every system |
# | Decoder inputs | position attention over embeddings | uniform copy of encoder outputs | measured in section 7 |
# | Length classes | $T$, with weight 0.05 in the code | $T - N$, with weight 0.1 | likely easier to learn from little data |
# | CTC glancing | longest common subsequence; the code flips a coin for each slot | exactly $S$ slots of the best alignment, a blank shown as a blank | unknown |
# | CTC decoding | plain argmax | a blank penalty chosen on validation data | raises CTC; measured in section 4 |
# | Mask-Predict | quoted from its own paper | trained here, and decoded at one length | lower than with several lengths |
# | Soft copy | no temperature given | $\tau = 0.3$ | 1 and 3 did about as well on validation data |
#
# ## 10. The verdicts
#
# Each rule was fixed before the results were in. A claim *holds* when the whole interval of each of
# its clauses is on the claimed side, *fails* when one is wholly on the other side, and is otherwise
# *undecided*, as it is when a clause was not run. A claim that fails on small models and captions may
# still be true of WMT.

# %%
lab.finish()

# %% [markdown]
# ## 11. How does one pass do on your own sentences?
#
# Set `own_source` and `own_target` to two UTF-8 files whose lines are aligned, or run
# `./run_all.sh demo glat -p own_source FILE -p own_target FILE`. `own_source` alone is a table with the
# columns `source` and `target`. This trains GLAT on them, in a few minutes, and translates held-out
# sentences. Expect little from fewer than some thousands of pairs. `genpapers train translator` offers
# the other methods.

# %%
if mine := lab.own(own.train_translator, "own_source", "own_target"):
    pairs = tuple(mine.files) if own_target else mine.files[0]
    with mine.training():
        report = own.train_translator(
            pairs, mine.folder, own.Options(**mine.options), method="glat"
        )
    translator, cases = own.Translator(mine.folder, device), []
    for source, human in report["samples"]:
        cases.append({"source": source, "human": human})
        [cases[-1]["GLAT"]] = translator.translate([source])
        [cases[-1]["with NPD"]] = translator.translate([source], candidates=7)
    mine.show(report, cases)

# %% [markdown]
# ## Try it
#
# 1. Does GLAT's lead over NAT grow with training? Run `./run_all.sh quick glat -p epochs 6`. It gets a
#    folder of its own, so you can lay the two main tables side by side.
# 2. Is there a fixed ratio so small that it helps? Try `-p ratios 0.05,0.1`, after working out what
#    $\lfloor 0.05 \, T \rfloor$ comes to for a caption.
# 3. In `unglanced_loss`, take the loss over all `slots`, the shown ones included. Predict what the model
#    will learn from those, then run `./run_tests.sh` to see which test objects, and
#    `./run_all.sh demo --out results/edited` to see what it costs. The cache notices the edit.
#
# **Then write it yourself.** `genpapers assignment make glat --out my_glat` makes an assignment with a
# handout, checks that explain a mistake, and an experiment that runs on your own code. You write
# `uniform_positions` (section 1); `hamming`, `glance_counts`, `choose_slots` and `unglanced_loss`
# (section 2); and CTC's `collapse` and `sum_alignments` (section 4).
