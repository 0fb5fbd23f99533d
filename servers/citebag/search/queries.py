"""A search's arguments, from the forms that models write to the one form that engines are given."""

import re

from citebag.model.errors import CitebagError
from citebag.model.layout import one_line
from citebag.model.sources import Query, Recency
from citebag.web.urls import canonical_host

_HOST = re.compile(r"[\w.:-]+")
_LANGUAGE = re.compile(r"([a-z]{2,3})(?:[-_][a-z]{4})?(?:[-_](?:([a-z]{2})|\d{3}))?")


def read_query(
    text: str,
    count: int,
    allowed_domains: list[str] | None,
    blocked_domains: list[str] | None,
    recency: Recency | None,
    language: str | None,
    country: str | None,
) -> Query:
    if not (words := " ".join(text.split())):
        raise CitebagError("invalid_input", "query is empty", "Send the words to search for.")
    if language:
        if not (tag := _LANGUAGE.fullmatch(language.strip().lower())):
            raise _not_a("language", language, "a language code such as en or pt-BR")
        language, country = tag[1], country or tag[2]
    if country:
        if not re.fullmatch(r"[A-Z]{2}", code := country.strip().upper()):
            raise _not_a("country", country, "a two-letter country code such as US")
        country = "GB" if code == "UK" else code
    allowed = _domains("allowed_domains", allowed_domains)
    blocked = _domains("blocked_domains", blocked_domains)
    return Query(words, count, allowed, blocked, recency, language, country)


def _domains(argument: str, entries: list[str] | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_domain(argument, entry) for entry in entries or ()))


def _domain(argument: str, entry: str) -> str:
    if _HOST.fullmatch(host := canonical_host(entry.removeprefix("site:"))):
        return host
    raise _not_a(argument, entry, "a domain such as example.org")


def _not_a(argument: str, sent: str, wanted: str) -> CitebagError:
    return CitebagError("invalid_input", f"{argument} holds {one_line(ascii(sent), 60)}", f"Send {wanted}.")
