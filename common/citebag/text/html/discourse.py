"""The posts that a Discourse forum's page holds as data, for its scripts to show."""

import json
from collections.abc import Iterator
from html import escape
from typing import Any

from turbohtml import Element

HOLDER = "#data-preloaded"


def thread(holder: Element) -> str:
    """As HTML. Data of any other shape gives nothing."""
    try:
        html = "".join(_parts(json.loads(holder.attr("data-preloaded") or holder.text)))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return ""
    return html.encode(errors="ignore").decode()  # JSON can spell halves of surrogate pairs


def _parts(data: Any) -> Iterator[str]:
    for key, value in data.items():
        if key.removeprefix("topic_").isdecimal():
            topic = json.loads(value)
            yield f"<h1>{escape(topic['title'])}</h1>"
            for post in topic["post_stream"]["posts"]:
                if not post.get("hidden"):
                    yield f"<article><p><b>{escape(post['username'] or '')}</b></p>{post['cooked']}</article>"
