"""What `file_read` does."""

import asyncio
from pathlib import Path

from citebag.files.calls import job_for, resolve
from citebag.files.changes import Job, is_folder, missing
from citebag.files.granted import snapshot
from citebag.files.listing import counted, granted_listing, workspace_listing
from citebag.files.paths import invalid, shown
from citebag.model.errors import CitebagError
from citebag.model.layout import one_line
from citebag.model.outcome import Outcome
from citebag.store.files import FileVersion
from citebag.toolkit.context import Context
from citebag.toolkit.files import read_file
from citebag.toolkit.reading import window


async def read(
    context: Context, written: str, version: int | None, offset: int, pages: str | None
) -> Outcome:
    async with job_for(context) as job:
        path = await asyncio.to_thread(resolve, context, job, written)
        if isinstance(path, Path):
            if version:
                raise invalid(written, "is not in the workspace, so it has no versions", "Leave version out.")
            if (lines := await asyncio.to_thread(granted_listing, context, path)) is not None:
                return _listing(context, shown(path), "granted, read-only", lines, offset)
            return await read_file(context, await snapshot(context, path), offset, pages)
        if found := await asyncio.to_thread(_version, job, path, version):
            file, newest = found
            job.effects.read.append(file)
            note = f"newest version {newest.version}{', a deletion' * (not newest.object)}"
            record = context.library.archive.record(file.id)
            return await read_file(context, record, offset, pages, None, *[note] * (file != newest))
        lines = await asyncio.to_thread(workspace_listing, context, job.tracker, path)
        place = f"in citebag's workspace, on disk at {job.workspace.folder.root}"
        return _listing(context, shown(path), one_line(place, context.room.label_chars), lines, offset)


def _version(job: Job, path: str, number: int | None) -> tuple[FileVersion, FileVersion] | None:
    """The wanted version and the newest; None for a folder, even one whose files are all deleted."""
    workspace = job.workspace
    head = workspace.see(path).head if path else None
    if head and number:
        history = workspace.tree.history(path)
        if wanted := [each for each in history if each.version == number]:
            return wanted[-1], head
        numbers = ", ".join(str(each.version) for each in history[-20:])
        cause = f"{shown(path)} has no version {number}"
        raise CitebagError("not_found", cause, f"Its latest versions are {numbers}.")
    if head and head.object:
        return head, head
    if is_folder(workspace, path) or (not head and workspace.tree.heads(path)):
        return None
    raise missing(workspace, path)


def _listing(context: Context, name: str, place: str, lines: list[str], offset: int) -> Outcome:
    def heading(part: str) -> str:
        title = one_line(name, context.room.label_chars)
        return f"Folder {title}\n{place} · {counted(len(lines), 'line')} · {part}"

    text = "\n".join(lines) or "It is empty."
    part = window(context.call_id, heading, text, offset, context.room)
    return Outcome(part.text, whole=text if part.window.stop < len(text) else None)
