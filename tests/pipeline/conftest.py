import av
import pytest

from patchtrail.tools.synthetic.scenes import Scene


@pytest.fixture
def build(patchtrail, tmp_path):
    def run(*arguments, out="corpus"):
        return patchtrail("build", *arguments, "--out", tmp_path / out, "--workers", 0)

    return run


@pytest.fixture
def decoded(monkeypatch):
    """Grows by one each time that FFmpeg is asked to open a file."""
    opened, real = [], av.open
    monkeypatch.setattr(av, "open", lambda *arguments, **options: opened.append(1) or real(*arguments, **options))
    return opened


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    for seed in range(2):
        Scene(seed, seconds=1.2, size=(240, 136)).write(folder / f"{seed}.mp4", fps=10)
    return folder
