"""The title of a Markdown text."""

import re

from citebag.text.formats import visible_line

SEARCHED_CHARS = 20_000
FRONT_MATTER = re.compile(r"(---|\+\+\+)\n(.*?)\n\1(\n|\Z)", re.DOTALL)
TITLE_FIELD = re.compile(r"^title *[:=](.+)", re.MULTILINE | re.IGNORECASE)
FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
HEADING = re.compile(r" {0,3}#{1,6}[ \t](.+)")


def title(text: str) -> str:
    """The front matter's title, or else the first heading outside code."""
    text = "\n".join(text[:SEARCHED_CHARS].splitlines())
    if front := FRONT_MATTER.match(text):
        if field := TITLE_FIELD.search(front[2]):
            return visible_line(field[1]).strip("\"'")
        text = text[front.end() :]
    fence = previous = ""
    for line in text.split("\n"):
        if fence:
            fence = "" if line.strip().startswith(fence) else fence
        elif opening := FENCE.match(line):
            fence = opening[1]
        elif heading := HEADING.match(line):
            return re.sub(r" #+\Z", "", visible_line(heading[1]))
        elif previous.strip() and set(line.strip()) == {"="}:
            return visible_line(previous)
        previous = line
    return ""
