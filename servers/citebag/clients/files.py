"""A client's config file, with a backup and a journal beside it for as long as citebag is installed."""

import json
import os
import stat
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from citebag.clients.changes import Change, apply, diff, revert
from citebag.clients.jsonc import is_strict
from citebag.clients.syntax import Settings, Syntax
from citebag.model.errors import CitebagError, Damaged
from citebag.store.database import sync_folder

_BOM = "\ufeff"


class Journal(msgspec.Struct, frozen=True):
    before: str | None  # the text without citebag; None: there was no file
    after: str | None
    changes: Sequence[Change]
    folders: int  # how many of those above the file were made for it

    def encode(self) -> bytes:
        # Not msgspec's JSON, which refuses the lone surrogates that a client's may hold.
        return json.dumps(msgspec.to_builtins(self)).encode()


@dataclass(frozen=True)
class ConfigFile:
    path: Path
    syntax: Syntax
    strict: bool = False  # its client ignores all of it unless it is plain JSON

    @property
    def backup(self) -> Path:
        return self.path.with_name(f"{self.path.name}.citebag-backup")

    @property
    def journal(self) -> Path:
        return self.path.with_name(f"{self.path.name}.citebag-undo")

    def settings(self) -> Settings:
        with self._explaining():
            settings = self.load(text := self._text())
        if self.strict and (bare := self._bare(text)).strip() and not is_strict(bare):
            cause = f"{self.path} has comments or trailing commas, so its client ignores all of it"
            raise CitebagError("invalid_input", cause, "Remove them and try again.")
        return settings

    def own_settings(self) -> Settings:
        """As they would be without citebag."""
        with self._explaining():
            text, journal = self._text(), self.read_journal()
            return self.load(self._reverted(text, journal) if journal else text)

    def load(self, text: str | None) -> Settings:
        return self.syntax.load(self._bare(text))

    def installing(self, changes: Sequence[Change]) -> "Edit":
        """An earlier install is taken back first, so that nothing of its options stays."""
        self.settings()  # raises if the client could not read them
        with self._explaining():
            text, earlier = self._text(), self.read_journal()
            before = self._reverted(text, earlier) if earlier else text
            after = _dressed(apply(self.syntax, self._bare(before), changes), like=text)
            if self.load(after) == self.load(text):
                return Edit(self, text, text, earlier)
        missing = sum(not folder.exists() for folder in self.path.parents)
        return Edit(
            self, text, after, Journal(before, after, changes, earlier.folders if earlier else missing)
        )

    def uninstalling(self, unrecorded: Sequence[Change]) -> "Edit":
        """With no journal, as after a registration by hand, `unrecorded` is what gets taken back."""
        with self._explaining():
            text = self._text()
            journal = self.read_journal() or Journal("", None, unrecorded, 0)
            after = self._reverted(text, journal)
            return Edit(self, text, after, None, journal.folders)

    def _reverted(self, text: str | None, journal: Journal) -> str | None:
        if text is None:
            return None
        if text == journal.after:
            return journal.before
        self.load(text)
        bare = revert(self.syntax, self._bare(text), journal.changes, self._bare(journal.before))
        self.syntax.load(bare)
        only_ours = journal.before is None and bare.strip() == self.syntax.BLANK.strip()
        return None if only_ours else _dressed(bare, like=text)

    def _text(self) -> str | None:
        return self.path.read_bytes().decode() if self.path.exists() else None

    def _bare(self, text: str | None) -> str:
        if text is None:
            return self.syntax.BLANK
        return (text.replace("\r\n", "\n") if _is_crlf(text) else text).removeprefix(_BOM)

    def read_journal(self) -> Journal | None:
        if not self.journal.exists():
            return None
        try:
            return msgspec.convert(json.loads(self.journal.read_bytes()), Journal)
        except (ValueError, msgspec.ValidationError):
            remedy = f"Delete it and try again. {self.backup} has the earlier settings."
            raise Damaged(f"{self.journal} is damaged", remedy) from None

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except UnicodeDecodeError:
            raise CitebagError("invalid_input", f"{self.path} is not UTF-8", "Save it as UTF-8.") from None
        except (ValueError, RecursionError) as error:
            cause = f"{self.path} cannot be understood ({error})"
            raise CitebagError(
                "invalid_input", cause, "It was not touched. Correct it and try again."
            ) from None
        except OSError as error:
            cause = f"{error.filename or self.path} cannot be read ({error.strerror})"
            raise CitebagError("invalid_input", cause, "Check its permissions.") from None


def _is_crlf(text: str) -> bool:
    return 0 < text.count("\r\n") == text.count("\n")


def _dressed(bare: str, like: str | None) -> str:
    like = like or ""
    return _BOM * like.startswith(_BOM) + (bare.replace("\n", "\r\n") if _is_crlf(like) else bare)


@dataclass(frozen=True)
class Edit:
    file: ConfigFile
    before: str | None  # None: no file
    after: str | None
    journal: Journal | None  # None: citebag is not installed afterwards
    spare_folders: int = 0

    @property
    def changes_file(self) -> bool:
        return self.before != self.after

    def diff(self) -> list[str]:
        journals = (self.file.read_journal(), self.journal)
        ours = [change for journal in journals if journal for change in journal.changes]
        return list(diff(self.file.load(self.before), self.file.load(self.after), ours))

    def check_writable(self) -> None:
        target = self.file.path.resolve()
        folder = next(folder for folder in target.parents if folder.exists())
        for path in (target, folder):
            if self.changes_file and path.exists() and not os.access(path, os.W_OK):
                remedy = "Make it writable, or copy the settings that --dry-run shows into its source."
                raise CitebagError("invalid_input", f"{path} is read-only", remedy)

    def write(self) -> None:
        file, target = self.file, self.file.path.resolve()  # a link stays a link
        if self.changes_file and self.after is None:
            target.unlink()
        elif self.changes_file and self.after is not None:
            target.parent.mkdir(parents=True, exist_ok=True)
            if self.before is not None:
                _replace(file.backup, ((self.journal and self.journal.before) or self.before).encode())
            if self.journal:  # first, so that no crash leaves a change that cannot be taken back
                _replace(file.journal, self.journal.encode())
            _replace(target, self.after.encode())
        if not self.journal and file.journal.exists():
            file.backup.unlink(missing_ok=True)
            file.journal.unlink()
            with suppress(OSError):  # the client has put files of its own there
                for folder in file.path.parents[: self.spare_folders]:
                    folder.rmdir()


def _replace(path: Path, content: bytes) -> None:
    """Atomically. A new file is its owner's alone, and an old one keeps its owner and mode."""
    descriptor, name = tempfile.mkstemp(prefix=".citebag-", suffix=".partial", dir=path.parent)
    partial = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as out:
            out.write(content)
            out.flush()
            os.fsync(descriptor)
        if path.exists():
            old = path.stat()
            if hasattr(os, "chown"):
                with suppress(PermissionError):
                    os.chown(partial, old.st_uid, old.st_gid)
            partial.chmod(stat.S_IMODE(old.st_mode))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    sync_folder(path.parent)
