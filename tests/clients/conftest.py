import os

import pytest


@pytest.fixture
def bag(bag):
    """With no client of this machine on its PATH."""
    bag.env["PATH"] = os.defpath
    return bag
