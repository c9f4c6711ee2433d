import pytest

from tests.support.tiny_model import write_checkpoint


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TOOLBIND_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def checkpoint(tmp_path, cache):
    return write_checkpoint(tmp_path / "tiny")
