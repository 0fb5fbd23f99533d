import base64

import pytest
from mcp import MCPError

pytestmark = pytest.mark.anyio

BINARY = bytes(range(256))


async def read(call, uri):
    (contents,) = (await call.client.read_resource(uri)).contents
    return contents.text if hasattr(contents, "text") else base64.b64decode(contents.blob)


async def listed(call):
    return [each.uri for each in (await call.client.list_resources()).resources]


async def refusal(call, uri):
    with pytest.raises(MCPError) as caught:
        await call.client.read_resource(uri)
    return str(caught.value)


async def test_files_and_snapshots_are_read_exactly_and_recorded(bag, site):
    page = "<title>Tides</title><p>High water at 06:10."
    async with bag.serve("files", "fetch") as call:
        assert await listed(call) == []
        assert not bag.store.exists()
        await call("file_write", path="notes/café #1.md", content="first\r\n")
        await call("file_write", path="notes/café #1.md", content="second")
        await call("file_write", path="a.bin", base64=base64.b64encode(BINARY).decode())
        (snapshot,) = (await call("web_fetch", url=site.serve("/tides", page))).snapshots
        binary, note, text = await listed(call)
        assert text == f"citebag://snapshots/{snapshot}"
        assert await read(call, binary) == BINARY
        assert await read(call, note) == "second"
        assert await read(call, f"{note}?version=1") == "first\r\n"
        assert await read(call, f"{text}/body") == page
        assert "High water at 06:10." in await read(call, text)
        receipt = (await call.client.read_resource(text)).meta["citebag/receipt"]
        assert (await call("resource_read", uri=text)).code == "invalid_input"

        (folder,) = (bag.store / "workspaces").iterdir()
        (folder / "big.txt").write_text("x" * 5_000_001)
        assert "too_large" in await refusal(call, "citebag://files/big.txt")
        await call("file_delete", path="a.bin")
        for uri in (binary, f"{note}?version=3", "citebag://files/..%2F..%2Farchive.db", "citebag://other"):
            assert "not_found" in await refusal(call, uri)
    record = bag.show(receipt.split()[1])
    assert (record["tool"], record["snapshots"]) == ("resource_read", [snapshot])
    bag.run("export", "latest", "-o", "all.zip")
    bag.run("verify", "all.zip")


async def test_resources_are_scoped_as_the_tools_are(bag, site):
    async with bag.serve("files", "fetch", "--session", "first") as call:
        (inside,) = (await call("web_fetch", url=site.serve("/in", "<p>Inside"))).snapshots
    async with bag.serve("files", "fetch", "--session", "later") as call:
        await call("file_write", path="later.txt", content="later")
        (outside,) = (await call("web_fetch", url=site.serve("/out", "<p>Outside"))).snapshots
    async with bag.serve("files", "fetch", "--replay", "first") as call:
        assert await listed(call) == [f"citebag://snapshots/{inside}"]
        assert "Inside" in await read(call, f"citebag://snapshots/{inside}")
        assert "not_in_archive" in await refusal(call, f"citebag://snapshots/{outside}")
        assert "not_found" in await refusal(call, "citebag://files/later.txt")
    async with bag.serve("files", "fetch", "--workspace", "other") as call:
        assert await listed(call) == []
        assert "not_found" in await refusal(call, "citebag://files/later.txt")
    async with bag.serve("fetch") as call:
        templates = (await call.client.list_resource_templates()).resource_templates
        assert [each.name for each in templates] == ["snapshot", "snapshot-body"]
        assert len(await listed(call)) == 2
        assert "not_found" in await refusal(call, "citebag://files/later.txt")
