"""A desk for each conversation. A server that runs for weeks clears those that nobody is using."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from citebag.host.options import Caller, Options
from citebag.host.sessions import Seat
from citebag.store.archive import Archive, Place
from citebag.toolkit.desk import Desk

if TYPE_CHECKING:
    from citebag.workspace.tracker import Tracker

_REMEMBERED = 1_000  # cleared desks, which still know their place in a replay


@dataclass
class Sitting:
    desk: Desk
    asked: Counter[bytes] = field(default_factory=Counter)  # how often each replayed call was repeated
    begun: int = 0  # calls
    under_way: int = 0
    last_used: float = 0
    cleared: bool = False

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self.begun += 1
        self.under_way += 1
        self.cleared = False
        try:
            yield
        finally:
            self.under_way -= 1
            self.last_used = time.monotonic()


class Desks:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._sittings: dict[tuple[Place, str | None], Sitting] = {}
        self._trackers: dict[str, Tracker] = {}

    def of(self, archive: Archive, seat: Seat, caller: Caller) -> Sitting:
        if (key := (seat.first, caller.peer)) not in self._sittings:
            options = self._options
            desk = Desk(archive, seat.first, options.config.limits, options.replay, self._trackers)
            self._sittings[key] = Sitting(desk)
        return self._sittings[key]

    def leave(self, peer: str) -> None:
        """The client has said goodbye, so its desk is due for clearing."""
        for (_, owner), sitting in self._sittings.items():
            if owner == peer:
                sitting.last_used = -self._options.config.limits.http_idle_s

    async def clear_idle(self) -> None:
        while sitting := self._due():
            sitting.cleared = True
            await sitting.desk.aclose()
        cleared = [key for key, sitting in self._sittings.items() if sitting.cleared]
        for key in sorted(cleared, key=lambda key: -self._sittings[key].last_used)[_REMEMBERED:]:
            del self._sittings[key]
        if self._options.replay:  # each session has a private copy of the workspace, which is watched
            active = {place.owner for (place, _), sitting in self._sittings.items() if not sitting.cleared}
            for owner in self._trackers.keys() - active:
                self._trackers.pop(owner).close()

    def _due(self) -> Sitting | None:
        limits = self._options.config.limits
        idle = [each for each in self._sittings.values() if not (each.cleared or each.under_way)]
        for sitting in idle:
            if time.monotonic() - sitting.last_used > limits.http_idle_s:
                return sitting
        if sum(each.desk.occupied for each in self._sittings.values()) <= limits.http_interpreters:
            return None
        # A client that cannot be recognised makes a new conversation with each call. Those go first.
        occupied = (each for each in idle if each.desk.occupied)
        return min(occupied, key=lambda each: (each.begun > 1, each.last_used), default=None)

    async def aclose(self) -> None:
        for sitting in self._sittings.values():
            await sitting.desk.aclose()
        for tracker in self._trackers.values():
            tracker.close()
