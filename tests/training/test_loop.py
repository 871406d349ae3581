import copy
import functools
import logging
import signal
from dataclasses import replace

import pytest
import safetensors.torch
import torch
from torch import nn
from torch.testing import assert_close

from genpapers.backend import checkpoint, device, monitor
from genpapers.backend.device import Hardware
from genpapers.errors import UserError
from genpapers.glat.methods import AT, GLAT, GLAT_CTC
from genpapers.models.packed import fix
from genpapers.text.batches import Data
from genpapers.training import Schedule, fit
from genpapers.training.loop import loss_of
from genpapers.training.optimiser import Optimiser
from helpers import TINY, VOCABULARY, batch, sentences

CPU = Hardware()


def run(file, method=GLAT, hardware=CPU, spoil=lambda loss, progress: loss, epochs=3, **checks):
    """Teach a tiny model to copy; `spoil` may interfere with each step."""
    torch.manual_seed(1)
    data = sentences(*[3, 4, 5, 6] * 12)
    model = method.build(VOCABULARY, replace(TINY, dropout=0.1))

    plain = loss_of(model)

    def loss(source, target, progress):
        scalars = plain(progress, source, target)
        return scalars | {"loss": spoil(scalars["loss"], progress)}

    model.loss, schedule = loss, Schedule(epochs, 60, rate=0.02)
    settings = {"hardware": hardware, "resume_file": file, "label": "test"}
    return model, fit(model, Data([data, data]), schedule, **settings, **checks)


def kill_at(moment, loss, progress):
    if progress > moment:
        raise KeyboardInterrupt
    return loss


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_an_interrupted_run_ends_with_the_same_weights(tmp_path, monkeypatch, caplog, precision):
    hardware = Hardware("cpu", precision)
    whole, history = run(tmp_path / "whole", hardware=hardware)
    monkeypatch.setattr(monitor, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(logging.getLogger("genpapers"), "propagate", True)
    for moment in (0.3, 0.55):
        with pytest.raises(KeyboardInterrupt):
            run(tmp_path / "cut", hardware=hardware, spoil=functools.partial(kill_at, moment))
    with caplog.at_level(logging.INFO, "genpapers"):
        resumed, resumed_history = run(tmp_path / "cut", hardware=hardware)
    assert "Resuming" in caplog.text
    assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)
    assert resumed_history.curve == history.curve
    assert {parameter.dtype for parameter in resumed.parameters()} == {torch.float32}


def test_the_best_checkpoint_is_kept_through_an_interruption(tmp_path, monkeypatch):
    monkeypatch.setattr(monitor, "CHECKPOINT_SECONDS", 0)
    built, seen = [], []
    build = type(GLAT).build
    monkeypatch.setattr(
        type(GLAT), "build", lambda *given: built.append(build(*given)) or built[-1]
    )

    def check():
        seen.append(copy.deepcopy(built[-1].state_dict()))
        return {"loss": abs(len(seen) - 2)}  # the second check is the best

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "cut", spoil=functools.partial(kill_at, 0.6), check=check, best_by="loss")
    model, history = run(tmp_path / "cut", check=check, best_by="loss")
    assert len(history.checks) == monitor.CHECKS
    assert_close(model.state_dict(), seen[1], rtol=0, atol=0)
    assert not torch.equal(model.embedding.weight, seen[-1]["embedding.weight"])


@pytest.mark.parametrize("method", [AT, GLAT, GLAT_CTC])
def test_the_best_hardware_here_learns_with_every_weight(tmp_path, method):
    """On a GPU, this is the test of CUDA graphs."""
    model, history = run(tmp_path / "run", method, device.choose(), epochs=25)
    assert history.curve[-1]["loss"] < 0.6 * history.curve[0]["loss"]
    tokens = batch(6, 4).to(model.embedding.weight.device)
    model.loss(tokens, tokens.flip(0), tokens.new_ones(()))["loss"].backward()
    assert all(parameter.grad.any() for parameter in model.parameters())


def test_lambda_reaches_its_end_however_short_the_run(tmp_path):
    ratios = []
    run(tmp_path / "run", spoil=lambda loss, p: ratios.append(GLAT.glancing.ratio(p)) or loss)
    assert [float(ratios[0]), float(ratios[-1])] == pytest.approx([0.5, 0.3], abs=0.01)


def test_a_nan_stops_the_run_and_keeps_the_last_good_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(monitor, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(UserError, match="nan"):
        run(tmp_path / "run", spoil=lambda loss, p: loss * torch.nan if p > 0.5 else loss)
    tensors, history = checkpoint.load(tmp_path / "run")
    assert history["step"] > 0
    assert all(tensor.isfinite().all() for tensor in tensors.values())


@pytest.mark.parametrize("moment", [0.5, 0.95])
def test_a_finite_loss_with_a_nan_gradient_is_never_saved(tmp_path, monkeypatch, moment):
    def spoil(loss, progress):  # the square root has no slope at 0
        return loss + (0 * loss).sqrt() if progress > moment else loss

    monkeypatch.setattr(monitor, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(UserError, match=r"weights of test are nan.*last good state is in"):
        run(tmp_path / "run", spoil=spoil, epochs=4)
    assert all(tensor.isfinite().all() for tensor in checkpoint.load(tmp_path / "run")[0].values())


def test_the_optimiser_matches_torchs_muon_and_adamw():
    layers = [nn.Linear(6, 10), nn.Linear(10, 6), nn.Linear(6, 10)]
    ours = nn.ModuleDict({"blocks": nn.Sequential(*layers), "head": nn.Linear(10, 2, bias=False)})
    theirs, before, inputs = copy.deepcopy(ours), copy.deepcopy(ours), torch.randn(32, 6)
    optimiser = Optimiser(ours, weight_decay=0.1, dtype=torch.float32)
    adam = functools.partial(torch.optim.AdamW, lr=0.01, betas=(0.9, 0.98))
    peers = [
        torch.optim.Muon(
            [b.weight for b in theirs.blocks], 0.01, 0.1, adjust_lr_fn="match_rms_adamw"
        ),
        adam(theirs.head.parameters(), weight_decay=0.1),
        adam([b.bias for b in theirs.blocks], weight_decay=0),
    ]

    def loss(model):
        hidden = inputs
        for layer in model.blocks:
            hidden = layer(hidden).tanh()
        return 50 * model.head(hidden).square().mean()

    for _ in range(3):
        optimiser.zero_grad()
        loss(ours).backward()
        optimiser.step(torch.tensor(0.01))
        theirs.zero_grad()
        loss(theirs).backward()
        nn.utils.clip_grad_norm_(theirs.parameters(), 1.0)
        for peer in peers:
            peer.step()
    for a, b, start in zip(*(m.parameters() for m in (ours, theirs, before)), strict=True):
        assert (a - b).norm() < 0.15 * (b - start).norm()  # torch orthogonalises in bfloat16


def test_a_damaged_or_newer_checkpoint_is_named(tmp_path, monkeypatch):
    file = tmp_path / "model"
    checkpoint.save(file, {"w": torch.ones(99)}, {})
    monkeypatch.setattr(checkpoint, "FORMAT", 0)
    with pytest.raises(UserError, match="format 2"):
        checkpoint.load(file)
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(UserError, match="damaged"):
        checkpoint.load(file)


def test_a_checkpoint_without_a_checksum_opens(tmp_path):
    header = {"genpapers": '{"format": 1, "settings": {"step": 3}}'}
    safetensors.torch.save_file({"w": torch.ones(2)}, tmp_path / "model", header)
    tensors, settings = checkpoint.load(tmp_path / "model")
    assert (tensors["w"].tolist(), settings) == ([1, 1], {"step": 3})


def test_checks_come_at_even_steps_and_leave_the_training_as_it_was(tmp_path):
    def train(check):
        torch.manual_seed(1)
        data, model = sentences(*[4] * 16), AT.build(VOCABULARY, replace(TINY, dropout=0.1))
        report = check and (lambda: {"learning": model.training})
        history = fit(model, Data([data, data]), Schedule(2, 8, 0.02), check=report)
        return model.state_dict(), history.checks

    (plain, _), (checked, checks) = train(None), train(True)
    assert checks == [{"step": step, "learning": False} for step in range(2, 17, 2)]
    assert_close(plain, checked, atol=0, rtol=0)


def test_an_interrupt_leaves_a_model_that_can_be_used_and_trained_on():
    model, data = AT.build(VOCABULARY, TINY), Data([sentences(4, 4)] * 2)
    model.loss = lambda *_: signal.raise_signal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        fit(model, data, Schedule(1, 8, 0.02), hardware=Hardware("cpu", "bfloat16"))
    assert not model.training
    assert {weight.dtype for weight in model.parameters()} == {torch.float32}
    del model.loss
    curve = fit(model, data, Schedule(20, 8, 0.02)).curve
    assert curve[-1]["loss"] < curve[0]["loss"]


def test_a_packed_model_is_refused():
    with pytest.raises(UserError, match="frozen, or packed"):
        fit(fix(AT.build(VOCABULARY, TINY)), Data([sentences(4)] * 2), Schedule(1, 8, 0.02))
