import pytest


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr("harness.training.monitor.write_log", lambda *arguments: None)
