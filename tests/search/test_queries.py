import pytest

from citebag.model.errors import CitebagError
from citebag.search.candidates import DomainFilter
from citebag.search.queries import read_query


def read(allowed=None, blocked=None, language=None, country=None):
    return read_query("tide", 5, allowed, blocked, None, language, country)


@pytest.mark.parametrize(
    "entry",
    [
        "example.org",
        "EXAMPLE.org.",
        "*.example.org",
        ".example.org",
        "https://*.example.org:8443/a?b",
        "example.org/a",
    ],
)
def test_a_domain_covers_its_subdomains_however_it_is_written(entry):
    inside = ["https://example.org/", "http://a.b.example.org./x"]
    outside = ["https://notexample.org/", "https://example.org.evil.test/", "https://evil.test/example.org"]
    allowing, blocking = DomainFilter(read(allowed=[entry]), ()), DomainFilter(read(blocked=[entry]), ())
    assert [url for url in inside + outside if not allowing.objection(url)] == inside
    assert [url for url in inside + outside if blocking.objection(url)] == inside


def test_an_international_domain_matches_its_ascii_form():
    assert DomainFilter(read(blocked=["Bücher.test"]), ()).objection("https://xn--bcher-kva.test/")


def test_the_configs_blocked_hosts_outrank_allowed_domains():
    assert DomainFilter(read(allowed=["a.test"]), ("a.test",)).objection("https://www.a.test/")


@pytest.mark.parametrize(
    ("language", "country", "wanted"),
    [("DE", "at", ("de", "AT")), ("pt_BR", None, ("pt", "BR")), ("zh-Hans", "uk", ("zh", "GB"))],
)
def test_language_and_country_become_codes(language, country, wanted):
    query = read(language=language, country=country)
    assert (query.language, query.country) == wanted


@pytest.mark.parametrize(
    "arguments",
    [
        {"allowed": ["a b"]},
        {"blocked": ["*"]},
        {"blocked": ["a.*"]},
        {"language": "German"},
        {"country": "Peru"},
    ],
)
def test_a_filter_that_cannot_be_applied_is_refused(arguments):
    with pytest.raises(CitebagError, match="invalid_input"):
        read(**arguments)
