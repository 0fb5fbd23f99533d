"""The one path of every call: check it, answer it, record it, and only then hand back the result."""

import asyncio
import logging
import traceback
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Self

from citebag.host.catalog import tools_of
from citebag.host.options import Caller, Options
from citebag.host.recorder import Call, Recorder
from citebag.host.services import Services
from citebag.host.sessions import Seat
from citebag.model.errors import CitebagError
from citebag.model.layout import Room, more_line, one_line
from citebag.model.outcome import Image, Outcome
from citebag.model.records import Json, Record, canonical, present, representable
from citebag.replay.source import Source
from citebag.toolkit.context import Progress
from citebag.toolkit.signature import Tool
from citebag.web.redact import Redactor


class Host:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.tools = tools_of(options.groups)
        self._redactor = Redactor(options.config.secrets)
        self._recorder = Recorder(options, self._redactor)
        self._services = Services(options)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._services.aclose()
        self._recorder.close()

    def warm(self) -> None:
        """Start on what the first call will need."""
        self._services.warm()

    async def call(
        self, name: str, sent: Mapping[str, object], caller: Caller, progress: Progress
    ) -> Outcome:
        """The whole result, receipt included. A failure is a result too; only cancellation raises."""
        call = Call(name, representable(dict(sent)), caller)
        try:
            seat = await self._recorder.seat(caller)
            try:
                result = await self._answer(call, sent, seat, progress)
            except asyncio.CancelledError:
                cancelled = CitebagError("cancelled", "the client cancelled the call or went away")
                await self._record_quietly(call, seat, self._failure(call, cancelled))
                raise
            await self._recorder.commit(call, seat, result)
        except CitebagError as error:
            unrecorded = CitebagError(error.code, f"{error.cause}, so nothing was recorded", error.remedy)
            return self._failure(call, unrecorded)
        return result

    async def _record_quietly(self, call: Call, seat: Seat, result: Outcome) -> None:
        """For a result that nobody is waiting for."""
        try:
            await self._recorder.commit(call, seat, result)
        except CitebagError as error:
            logging.getLogger("citebag").warning("%s", error)

    async def _answer(
        self, call: Call, sent: Mapping[str, object], seat: Seat, progress: Progress
    ) -> Outcome:
        try:
            tool = self._tool(call.tool)
            arguments = tool.bind(sent)
            if self._source:
                self._source.replayed_in(seat.place.owner)
                if tool.repeatable and (recorded := self._source.repeat(self._key(tool, arguments))):
                    return self._repeat(call, recorded)
            room = Room.for_result(arguments.get("max_chars"), self.options.budget)
            context = self._services.context(
                self._recorder.archive, seat, self._source, call.trail, room, progress
            )
            outcome = await tool.function(context, **arguments)
        except CitebagError as error:
            return self._failure(call, error)
        except Exception as error:
            call.trail.details["traceback"] = traceback.format_exc()
            cause = f"citebag failed with {one_line(repr(error))}"
            return self._failure(call, CitebagError("internal", cause, "This is a bug; please report it."))
        return self._paged(call, replace(outcome, text=f"{call.receipt}\n{outcome.text}"), room)

    def _tool(self, name: str) -> Tool:
        if name not in self.tools:
            cause = f"this server has no tool {one_line(ascii(name), 60)}"
            raise CitebagError("invalid_input", cause, f"Its tools are {', '.join(self.tools)}.")
        return self.tools[name]

    def _failure(self, call: Call, error: CitebagError) -> Outcome:
        message = representable(str(error))
        if (cleaned := self._redactor.text(message)) != message:
            call.marks["redacted"] = ["result"]
        call.marks["error"] = error.code
        failure = Outcome(f"{call.receipt}\n{cleaned}", is_error=True)
        return self._paged(call, failure, Room.for_result(None, self.options.budget))

    def _paged(self, call: Call, result: Outcome, room: Room) -> Outcome:
        """A result that overflows keeps its head, and the rest is one evidence_read away."""
        start = result.text.index("\n") + 1  # the room is what lies below the receipt
        if not room.after(result.text[start:]).overfull:
            return result
        call.marks["whole"] = call.trail.keep(result.text.encode())
        room = replace(room, evidence=len(result.text))
        end = room.after(f"\n\n{more_line(call.id, len(result.text))}").fit(result.text, start)
        return replace(result, text=f"{result.text[:end]}\n\n{more_line(call.id, end)}")

    @cached_property
    def _source(self) -> Source | None:
        replay = self.options.replay
        return Source(self._recorder.archive, replay, self._recorded_key) if replay else None

    def _key(self, tool: Tool, arguments: Json) -> bytes:
        # Masked as the record is, so that a URL with a secret in it still finds its call.
        return canonical(self._redactor.json({"tool": tool.name, "arguments": arguments})[0])

    def _recorded_key(self, call: Record) -> bytes | None:
        try:
            tool = self._tool(call["tool"])
            return self._key(tool, tool.bind(call["arguments"]))
        except CitebagError:
            return None

    def _repeat(self, call: Call, recorded: Record) -> Outcome:
        archive = self._recorder.archive
        images = tuple(
            Image(archive.objects.read(i["object"]), i["mime"]) for i in recorded.get("images", ())
        )
        result = Outcome(archive.objects.text(recorded["result"]), images, recorded["is_error"])
        call.trail.cite(recorded)
        call.trail.snapshots += recorded["snapshots"]
        call.marks |= present(replays=recorded.id, error=recorded.get("error"))
        return self._paged(call, result, Room.for_result(len(result.text), self.options.budget))
