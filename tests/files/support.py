def folder_of(bag, name="project"):
    (folder,) = (bag.store / "workspaces").glob(f"{name}-*")
    return folder


async def read_all(call, reply):
    """Follow [more:] lines to the end."""
    text = reply.body
    while reply.more:
        reply = await call("evidence_read", **reply.more)
        text += reply.body
    return text
