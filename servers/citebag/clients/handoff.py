"""The brief with which a continued session opens."""

from citebag.exchange.brief import GUIDE, Brief
from citebag.exchange.conversation import conversation
from citebag.model.layout import DEFAULT_BYTES, MAX_CHARS
from citebag.store.archive import Archive
from citebag.store.sessions import Session


def opening_brief(archive: Archive, session: Session, budget: int | None) -> str:
    """At most `budget` characters. A long one keeps its start, which has the task, and its newest work."""
    lead = f"\n\nYou are continuing the session {session.id}, with its files in citebag's workspace. "
    gap = f"[Left out for room: evidence_read id={session.id} gives all of it.]"
    room = min(budget or DEFAULT_BYTES, MAX_CHARS) - len(lead)
    steps = [GUIDE]
    for line in Brief(archive, archive.record).lines(session, conversation(archive, session.id)):
        if line.startswith(" "):
            steps[-1] += f"\n{line}"
        else:
            steps.append(line)
    if len(whole := "\n".join(steps)) <= room:
        return lead + whole
    room -= len(gap)
    # The guide comes first, since it says that what follows is data.
    first = _fitting(steps, max(room // 3, min(len(GUIDE) + 1, room)))
    last = _fitting(steps[: len(first) : -1], room - sum(len(step) + 1 for step in first)) if first else []
    return lead + "\n".join([*first, gap, *reversed(last)])


def _fitting(steps: list[str], room: int) -> list[str]:
    for count, step in enumerate(steps):
        if (room := room - len(step) - 1) < 0:
            return steps[:count]
    return steps
