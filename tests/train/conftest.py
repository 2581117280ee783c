import pytest
from runs import TINY


@pytest.fixture
def train(patchtrail, corpus, tmp_path):
    def run(*arguments, objective="info-nce", steps=6, source=corpus):
        return patchtrail(
            "train", source, "--out", tmp_path / "run", "--objective", objective, "--steps", steps, *TINY, *arguments
        )

    return run


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"
