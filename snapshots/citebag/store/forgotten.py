"""What is known of forgotten records: only their ids."""

from citebag.store.archive import Archive


def has_forgotten(archive: Archive) -> bool:
    return bool(archive.database.value("SELECT EXISTS (SELECT 1 FROM forgotten)"))
