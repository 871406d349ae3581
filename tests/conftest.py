import os

import pytest
import torch
from hypothesis import settings

from genpapers.backend import corpora

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def seeded_with_a_cache_of_its_own(tmp_path, monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setenv("GENPAPERS_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def real_corpora():
    if not os.environ.get(corpora.OFFLINE_FOLDER):
        pytest.skip(f"needs the real corpora: set {corpora.OFFLINE_FOLDER}")
