import os

import pytest
from hypothesis import settings

from citebag.config import Config
from citebag.web.browser import Browser
from tests.support.bag import Bag
from tests.support.site import Site

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI has everything, so a skip is a failure: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture
def site():
    with Site() as running:
        yield running


@pytest.fixture
def bag(tmp_path, site):
    return Bag(tmp_path, engine=site.origin)


@pytest.fixture
def chromium():
    if error := Browser(Config(), None).missing():
        pytest.skip(error.cause)
