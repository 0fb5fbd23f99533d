import pytest

from tests.support.bag import Bag
from tests.support.s3 import Prefix, seaweedfs


@pytest.fixture(scope="session")
def endpoint():
    with seaweedfs() as running:
        yield running


@pytest.fixture
def prefix(endpoint):
    return Prefix(endpoint)


@pytest.fixture
def machines(tmp_path, site, prefix):
    bags = [Bag(tmp_path / name, site.origin) for name in "abc"]
    for bag in bags:
        bag.env |= prefix.env
    return bags
