import json

from citebag.exchange.conversation import steps, text_of
from citebag.store.archive import Archive


def imported(bag, source, *arguments):
    """The session that the transcript went into, and what the command said."""
    out = bag.run("import", "--from", source, *arguments).stdout
    return out.split("\n")[0].rpartition(" into ")[2].rstrip("."), out


def story(bag, session):
    """Each step as its thread, its type and its text; for one of our calls, its id."""
    with Archive(bag.store) as archive:
        return [
            (step.thread, step.type, step.record.id if step.type == "call" else text_of(archive, step.record))
            for step in steps(archive, session)
        ]


def events(bag, session):
    with Archive(bag.store) as archive:
        return [record.fields for record in archive.records(session, "event")]


def exported(bag, session, format):
    bag.run("export", session, "--format", format, "-o", "out", "--force")
    return (bag.cwd / "out").read_text()


def audited(bag, session):
    """The items of each finding, and the five answers."""
    rows = bag.rows("audit", session)
    findings = {each["name"]: each["items"] for row in rows for each in row["findings"]}
    return findings, {row["id"]: row["answer"] for row in rows}


def saved(bag, value, name="messages.json"):
    (bag.cwd / name).write_text(json.dumps(value))
    return name
