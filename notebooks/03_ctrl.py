# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # CTRL: steering a language model with one token
#
# A language model that has read everything writes in whichever style its prompt happens to suggest.
# **CTRL** puts a *control code* before each piece of training text, saying where it came from. The
# model learns $p(x \mid c)$, and a user picks $c$. There is no new module and no new loss.
#
# This notebook replicates Keskar, McCann, Varshney, Xiong and Socher, *CTRL: A Conditional Transformer
# Language Model for Controllable Generation* (2019, arXiv 1909.05858). The paper shows chosen examples
# and measures nothing. We regenerate its tables without choosing, and then test each claim. **Every
# measure here is ours**, so the paper's columns hold only dashes. Our model has about a million
# weights to the paper's 1.63 billion: expect the right style, and not much sense.
#
# **What a run costs.** These are the budgets for two slow CPU cores. Finished work is cached, and
# an interrupted run resumes.
#
# | `profile` | Data | Trains | Time |
# | :-- | :-- | :-- | :-- |
# | `demo` | a built-in grammar | tiny models, to watch the machinery | under a minute |
# | `reference` | the committed records | nothing | seconds |
# | `quick` | nine domains of real text; distilgpt2 (350 MB) | one model with codes and one without | within 15 minutes |
# | `full` | more of the same, and GPT-2 | every system, larger, three seeds | wants a GPU |
# | `paper` | the paper's corpora, which you supply | the paper's sizes | several GPUs |
#
# **How to read the results.** Tables and figures keep our committed **reference** apart from **this
# run**. Compare systems within one of them, never across. Brackets and bars are 95% bootstrap
# intervals over test items and seeds.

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
experiments = None  # "all", or names such as "ctrl_gpt2"; None for the profile's own
seeds = None  # how many seeds
epochs = None
training_steps = None  # in place of epochs, to try out a machine
device = "auto"  # cpu, cuda or mps
precision = "auto"  # float32 or bfloat16
reference = None  # the records to compare with: main, or a results folder
out = None  # the results folder
force = False  # True trains again, whatever the cache holds
thetas = None  # the strengths of the penalty, such as "1.3,2"
code = None  # a domain code, and
prompt = None  # a prompt of your own to continue under it
sentence = None  # a text of your own, whose source is to be found
gpt2 = None  # distilbert/distilgpt2, openai-community/gpt2, or a folder with a GPT-2
own_coded = None  # a table or a folder of your own texts with their codes, for section 9

# %%
import torch

from genpapers import own
from genpapers.ctrl import codes, penalty, plots, views
from genpapers.ctrl.model import CTRL, posterior, tune_top_blocks
from genpapers.ctrl.paper import PAPER
from genpapers.report.lab import Lab

lab = Lab(
    PAPER, profile=profile, experiments=experiments, seeds=seeds, epochs=epochs,
    training_steps=training_steps, device=device, precision=precision, reference=reference,
    out=out, force=force, thetas=thetas, code=code, prompt=prompt, sentence=sentence, gpt2=gpt2,
    own_coded=own_coded,
)  # fmt: skip
lab.cost()

# %% [markdown]
# ## 1. How does a code get into the model?
#
# As an ordinary token, in first place:
#
# $$p(x \mid c) = \prod_i p(x_i \mid x_{<i}, c).$$
#
# A domain's documents are joined into one stream and cut into chunks, and **every chunk** gets the
# *domain code*, even one that starts in mid-sentence. When a generated text outgrows the window, the
# oldest tokens fall out but the code stays. *Secondary codes* get no such care: they stand in the
# text where they belong.

# %%
lab.code(codes.coded_chunks, codes.window, CTRL.loss)

# %% [markdown]
# The codes cost no labelling, since they come from what the data already says about itself.
#
# | Domain code | Text | After the code |
# | :-- | :-- | :-- |
# | `Wikipedia` | WikiText-2 | |
# | `Reviews` | reviews of women's clothes: the title and two sentences | `Rating: 4.0` |
# | `Horror` | *Dracula*, *Frankenstein* and Poe | |
# | `Science`, `Politics`, `Sports` | AG News and the BBC | `Title:` … `Text:` … |
# | `Links` | the BBC's other stories | `bbc.co.uk/news/business Date: 2022-10 Title:` … |
# | `Questions` | NQ-open | `Q:` … `A:` … |
# | `Translation` | Multi30k | `English:` … `German:` … |
#
# All of it is lower-cased alike, and no document is under two codes. (The `demo` has the grammar's
# three topics in place of the first six.)
#
# ### Train one yourself
#
# `CTRL` is an `nn.Module` around an ordinary language model, and adds no weight to it. Here is a small
# one for the built-in grammar, whose sentences are about food, music or sport. Each code is one token.

# %% tags=["hands-on"]
from genpapers import ctrl

torch.manual_seed(0)
data = ctrl.data("grammar", vocabulary=520, window=48)
size = ctrl.Size(width=48, heads=4, feed_forward=64, encoder_layers=0, decoder_layers=2)
language_model = ctrl.LanguageModel(len(data.tokenizer), size)
model = ctrl.CTRL(language_model, data.tokenizer, data.codes, window=48)
print(model.codes, model, sep="\n")

# %% [markdown]
# A batch mixes the domains. Each row is a code and 48 tokens, wherever in a document they happen to
# begin. A ¶ is the end of a document.

# %% tags=["hands-on"]
[chunks] = next(data.batches(1024))
print(tuple(chunks.shape))
for chunk in chunks[:4].tolist():
    print(f"[{model.decode(chunk[:1])}]", model.decode(chunk[1:22]), "...")

# %% [markdown]
# One step of training is the loss, its gradient, and an update. It is the step of any language model.

# %% tags=["hands-on"]
optimiser = torch.optim.AdamW(model.parameters(), lr=1e-2)
loss = model.loss(chunks)["loss"]
print(f"before: {loss.item():.2f}")

loss.backward()
optimiser.step()
optimiser.zero_grad()

print(f"after:  {model.loss(chunks)['loss'].item():.2f}")

# %% [markdown]
# `fit` repeats that step over the whole corpus, with a learning rate that rises and then falls. It is
# the loop under every experiment here, and this call takes a few seconds.

# %% tags=["hands-on"]
from genpapers.training import Schedule, fit

fit(model, data, Schedule(epochs=2, batch_tokens=1024, rate=2e-2)).plot()

# %% [markdown]
# Now give it the same two words under three codes. Only the first token differs.

# %% tags=["hands-on"]
for domain in ("Food", "Music", "Sport"):
    print(f"[{domain}] today the", model.generate(domain, "today the", limit=24))

# %% [markdown]
# ## 2. What does it write?
#
# `lab.run` trains such a model on the profile's corpus, and keeps it. Afterwards, `lab.model("ctrl")`
# gives it to you as a module, to write with or to train further, and `lab.data("ctrl")` its chunks.
#
# These are the paper's Tables 1 to 5. The prompts were fixed before training, and each is continued
# once, greedily with the penalty of section 4.
#
# **One prompt under two codes.** The paper's prompt is "A knife". Our reviews are of clothes and never
# mention a knife, so we add a prompt that both domains know.

# %%
lab.run("ctrl_codes")
lab.view("ctrl_codes", views.examples("prompt"))

# %% [markdown]
# **No prompt at all.** The code steers even the first word.

# %%
lab.view("ctrl_codes", views.examples("no_prompt"))

# %% [markdown]
# **A rating.** Beside the two examples is the share of samples that a classifier finds positive.

# %%
lab.view("ctrl_codes", views.examples("rating"))
lab.plot(plots.RATINGS)
lab.verdict(3)

# %% [markdown]
# **Parts of an address,** changed one at a time. To see whether they act separately, we kept some
# combinations of section and month out of the training data.

# %%
lab.view("ctrl_codes", views.examples("address"))
lab.table("ctrl_addresses", "section", "wrong_date")
lab.verdict(4)

# %% [markdown]
# **Tasks,** and then **mixing**: a prose code before a sentence to translate, or before German words.
#
# **Predict:** which will win in the mix, the domain code or the template?

# %%
lab.view("ctrl_codes", views.examples("task"))
lab.view("ctrl_codes", views.examples("mixing"))
lab.table("ctrl_tasks", "brief", "answer_f1", "german", "bleu", "domain")

# %% [markdown]
# Read the last row with care. The language is judged up to the first document's end, and the domain
# on all that is written. So the codes may merely take turns: a German caption, then English of the
# domain.

# %%
lab.verdict(5, 6)

# %% [markdown]
# **Play:** keep the prompt and change the code. The bars show which code the prompt would suggest by
# itself (section 5). What happens when you choose one that it speaks against?

# %%
lab.play(views.STEERING)

# %% [markdown]
# Without a kernel, give your own by running with `-p code Horror -p prompt "The door"`.

# %%
lab.view("ctrl_codes", views.examples("own"))

# %% [markdown]
# We do not replicate these kinds of code: `Books`, `News`, `Explain` and `multilingual`; the 45
# subreddits, with their scores; any site but the BBC, and the words of a page's own address; and
# French.
#
# ## 3. How well does a code control?
#
# We continue neutral prompts, such as "it was", under each prose domain. A separate classifier sees
# the continuation alone, without code, prompt or punctuation, and names its domain. The last row shows
# how often it is right about real text. There are two baselines: the same model trained **without
# codes**, and what CTRL set out to replace, **one model for each style**. Those are as large as CTRL
# each, and train on their own domain's chunks, so that together they take the same steps.
#
# Fluency is the perplexity under GPT-2. A loop scores well on that, so read it beside distinct-n, the
# share of different n-grams within a domain.

# %%
lab.run("ctrl_control")
lab.view("ctrl_control", views.shares)
lab.table("ctrl_cost", "steps", "parameters")
lab.table("control", "accuracy", "fluency", "distinct_1", "distinct_2", "distinct_3")
lab.sketch(plots.CONTROL)
lab.verdict(1, 2, 10)

# %% [markdown]
# A test that needs no judge: real held-out text should be likelier under its own code.
#
# **Predict:** does the code help more at the start of a chunk, or at its end?

# %%
lab.plot(plots.LOSSES)
lab.verdict(11)

# %% [markdown]
# ## 4. Can a penalty keep greedy decoding out of loops?
#
# Sampling can pick a wrong answer when the model knows the right one, and greedy decoding loops. The
# paper's way out is to stay greedy, and discount the logit $x_i$ of each token in the text so far, $g$:
#
# $$p_i = \frac{\exp(x_i / I_i)}{\sum_j \exp(x_j / I_j)}, \qquad I_i = \theta \text{ if } i \in g, \text{ else } 1,$$
#
# with $\theta \approx 1.2$. There is a catch. Adding a constant to all logits changes no probability, so
# their zero is an accident of training. But division cares where zero is.

# %%
lab.code(penalty.paper, penalty.sign_aware, penalty.log_softmax, penalty.by_length)

# %% [markdown]
# By hand: three tokens, of which the first has been seen. Without a penalty its probability is the
# same at every shift. With one:

# %%
logits, history = torch.tensor([[3.0, 2.6, 1.0]]), torch.tensor([[0]])
print(f"no penalty: {logits.softmax(-1)[0, 0]:.4f}\n{'shift':12}{-10:>8}{0:>8}{10:>8}")
for name, rule in penalty.RULES.items():
    first = (rule(logits + shift, history, 1.2).softmax(-1)[0, 0] for shift in (-10, 0, 10))
    print(f"{name:12}" + "".join(f"{p:8.4f}" for p in first))

# %% [markdown]
# **Play:** the same on the model's own distribution. Under the paper's rule, lower the shift until the
# penalty turns into a reward. Which of the other rules do not notice the shift at all?

# %%
lab.play(views.PENALTIES)

# %% [markdown]
# Now on our model. Rep-4 is the share of a continuation's 4-grams that have already occurred in it.

# %%
lab.run("ctrl_penalty")
lab.plot(plots.PENALTY)
lab.verdict(7)

# %% [markdown]
# **Predict:** GPT-2's logits lie far below zero. What will the paper's rule do there? (The `demo`
# shifts a model of its own instead.)

# %%
lab.by_setting("ctrl_negative_logits", "rep4", "top_logit")
lab.view("ctrl_penalty", views.penalised_gpt2)
lab.verdict(12)

# %% [markdown]
# A default must work on a model that nobody has tuned it for. Ours is the last rule, the only one that
# both ignores a shift and breaks a loop of which the model is sure.
#
# ## 5. Where does a text come from?
#
# The codes split the training data into parts, so Bayes' rule turns the writer into a classifier.
# The paper takes a uniform prior $p(c)$, since the data's own shares favour the large domains.

# %%
lab.code(CTRL.log_likelihoods, posterior)
lab.run("ctrl_attribution")
lab.table("attribution", "accuracy", "short_accuracy", "to_largest")
lab.sketch(plots.ATTRIBUTION)
lab.verdict(8)

# %% [markdown]
# It finds what a text *resembles*, never whether it is true. Add a sentence of your own to this table
# with `-p sentence "..."`.

# %%
lab.view("ctrl_attribution", views.ranking)
lab.verdict(9)

# %% [markdown]
# ## 6. Can a finished model learn codes?
#
# This goes beyond the paper. We fine-tune GPT-2 on Wikipedia and on reviews, so that one model writes
# both. To fit on a laptop, only its top two blocks learn. Perhaps the word "Reviews" steers it
# without any training, or perhaps the tuning would do without the codes: those are the baselines.
# The first judge chooses between these two domains, so chance is a half.

# %%
lab.code(tune_top_blocks, codes.lead)
lab.run("ctrl_gpt2")
lab.table("ctrl_gpt2", "accuracy", "among_all", "distinct_2", "training_seconds")
lab.view("ctrl_gpt2", views.tuned)

# %% [markdown]
# ## 7. Where we differ from the paper
#
# | | The paper | Here | Effect |
# | :-- | :-- | :-- | :-- |
# | Size | 48 layers of width 1,280; 140 GB of text | a few narrow layers; about 10 MB in `quick` | style without facts |
# | Network | sinusoidal positions, biases, Adagrad | rotary positions too, no biases, Muon and AdamW | the same for every system |
# | Window | 256 or 512 tokens | 64 in `quick` | a rating or an address is soon out of sight |
# | Text | as it came | lower-cased, with one kind of quotation mark | no judge can go by typography |
# | Documents | no end token | an end token between them | an answer can end |
# | Date | a part of the address | a code of its own | the BBC's addresses have none |
# | Default penalty | division by $\theta$ | by the length of the repeat | measured in section 4 |
# | Judges | none | naive Bayes, trained on the same corpus | all verdicts on style are model-labelled |
#
# ## 8. The verdicts
#
# Each rule was fixed before the results were in. A claim *holds* when the whole interval of each of
# its clauses is on the claimed side, *fails* when one is wholly on the other side, and is otherwise
# *undecided*.

# %%
lab.finish()

# %% [markdown]
# ## 9. Will codes of your own steer?
#
# Set `own_coded` to a table with the columns `code` and `text`, or to a folder that has a UTF-8 text file,
# or a folder of them, for each code. Or run `./run_all.sh demo ctrl -p own_coded PATH`. This trains a small CTRL on
# them, in a few minutes. It then writes under each of the first ten codes: from nothing, and
# from the opening of a held-out text.

# %%
if mine := lab.own(own.train_ctrl, "own_coded"):
    with mine.training():
        report = own.train_ctrl(*mine.files, mine.folder, own.Options(**mine.options))
    writer, (_, text), cases = own.Writer(mine.folder, device), report["samples"][0], []
    for opening in ("", " ".join(text.split()[:2])[:20]):
        written = {f"under {c}": writer.generate(c, opening, 48)[0] for c in writer.codes[:10]}
        cases.append({"prompt": opening or "(none)"} | written)
    mine.show(report, cases)

# %% [markdown]
# ## Try it
#
# 1. Find a sentence that moves from one source to another when you add a full stop:
#    `./run_all.sh quick ctrl -p sentence "..."`. It trains nothing again.
# 2. How strong can each rule get before the text falls apart? Try `-p thetas 2,4`.
# 3. In `coded_chunks`, put the code before the first chunk alone. Predict the confusion matrix, then run
#    `./run_all.sh demo ctrl --out results/edited`. The cache notices the edit.
#
# **Then write it yourself.** `genpapers assignment make ctrl --out my_ctrl` makes an assignment with a
# handout, checks that explain a mistake, and an experiment that runs on your own code. You write
# `coded_chunks` and `window` (section 1); the penalties `paper`, `sign_aware` and `by_length` (section
# 4); and `posterior` (section 5).
