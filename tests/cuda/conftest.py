import pytest

from support import gpus


@pytest.fixture(scope="session")
def emulated_plugin():
    return None if gpus.IS_REAL else gpus.build_emulated_plugin()


@pytest.fixture
def gpu(emulated_plugin, monkeypatch):
    if emulated_plugin:
        monkeypatch.setenv("JOULEFLOW_CUDA_PLUGIN", str(emulated_plugin))


@pytest.fixture
def log(gpu, tmp_path, monkeypatch):
    """What the emulated GPU is asked to do."""
    monkeypatch.setenv("EMULATOR_LOG", str(tmp_path / "log"))
    return gpus.Log(tmp_path / "log")
