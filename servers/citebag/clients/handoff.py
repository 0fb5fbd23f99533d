"""The brief with which a continued session opens."""

from citebag.exchange.brief import Brief
from citebag.exchange.conversation import steps
from citebag.model.layout import DEFAULT_BYTES, MAX_CHARS
from citebag.store.archive import Archive
from citebag.store.sessions import Session


def opening_brief(archive: Archive, session: Session, budget: int | None) -> str:
    """At most `budget` characters."""
    lead = f"\n\nYou are continuing the session {session.id}, with its files in citebag's workspace. "
    brief = Brief(archive, archive.record, session, steps(archive, session.id, lambda _: True))
    return lead + brief.within(min(budget or DEFAULT_BYTES, MAX_CHARS) - len(lead))
