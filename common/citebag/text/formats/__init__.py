"""A reader for each format other than HTML, and the little that they share."""

import re

from citebag.model.errors import CitebagError
from citebag.version import __version__

OWN_EXTRACTOR = {"name": "citebag", "version": __version__}
# Controls, lone surrogates and Unicode tag characters: no reader sees them.
UNSEEN = re.compile("[\0-\x08\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff\U000e0000-\U000e007f]")


def visible(text: str) -> str:
    return UNSEEN.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))


def visible_line(text: str) -> str:
    return visible(" ".join(text.split()))


def damaged(subject: str, detail: object) -> CitebagError:
    cause = f"the {subject} is damaged or cut short ({visible_line(str(detail))[:200].rstrip('.')})"
    return CitebagError("unsupported_content_type", cause, "Get it again, or look for another copy.")


def encrypted(subject: str) -> CitebagError:
    cause = f"the {subject} is encrypted and needs a password or key"
    return CitebagError("unsupported_content_type", cause, "Use a copy saved without protection.")
