import pytest


@pytest.fixture(autouse=True)
def in_the_project(bag, monkeypatch):
    monkeypatch.chdir(bag.cwd)
