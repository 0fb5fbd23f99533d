"""A recorded call in one line."""

import json

from citebag.model.layout import one_line
from citebag.model.records import Record


def call_summary(call: Record, limit: int = 200) -> str:
    sent = {name: value for name, value in call["arguments"].items() if value is not None}
    arguments = (f"{name}={json.dumps(value, ensure_ascii=False)[:limit]}" for name, value in sent.items())
    return one_line(f"{call['tool']} {' '.join(arguments)}", limit)
