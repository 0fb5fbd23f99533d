"""Times as records hold them: UTC, RFC 3339, to the millisecond, so that they sort as text."""

from datetime import UTC, datetime


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def now() -> str:
    return stamp(datetime.now(UTC))


def to_the_second(time: str) -> str:
    return f"{time[:19]}Z"


def is_within(seconds: float, time: str) -> bool:
    """Whether `time` is that near. One far ahead is from before the clock was set back, so of unknown age."""
    return abs((datetime.now(UTC) - datetime.fromisoformat(time)).total_seconds()) < seconds


def zip_time() -> tuple[int, int, int, int, int, int]:
    """Now, for a zip entry, which cannot be from before 1980 as a clock that was reset can."""
    return max(datetime.now(UTC).astimezone().timetuple()[:6], (1980, 1, 1, 0, 0, 0))
