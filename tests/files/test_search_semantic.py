import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from citebag.text.embedding import installed

pytestmark = pytest.mark.anyio

MODEL = Path(os.environ.get("CITEBAG_TEST_MODEL") or Path(__file__).parents[2] / ".models" / "minilm")
NOTES = {
    "a.txt": "The physician prescribed antibiotics for her throat infection.",
    "b.txt": "Quarterly revenue rose by a tenth.",
    "c.txt": "東京は日本の首都です。",
}


@pytest.fixture(autouse=True)
def extra():
    if not installed():
        pytest.skip("the semantic extra is not installed")


@pytest.fixture
def hub(bag):
    """A model hub that refuses everything. It yields the paths that were asked for."""
    asked = []

    class Refusal(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_error(403)

    with HTTPServer(("127.0.0.1", 0), Refusal) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        bag.env["HF_ENDPOINT"] = f"http://127.0.0.1:{server.server_port}"
        yield asked
        server.shutdown()


async def write_notes(call):
    for path, content in NOTES.items():
        await call("file_write", path=path, content=content)


async def test_a_passage_is_found_by_its_meaning_and_the_record_names_the_model(bag):
    if not MODEL.is_dir():
        pytest.skip(f"there is no embedding model in {MODEL}; .ci/run downloads one")
    bag.configure("files", semantic_model=str(MODEL))
    async with bag.serve("files") as call:
        await write_notes(call)
        while "Not yet" in (found := await call("file_search", query="doctor gave medicine")).text:
            pass
        assert NOTES["a.txt"] in found.text and NOTES["b.txt"] not in found.text
        about = bag.show(found.call)["details"]["semantic"]
        assert about["model"] == str(MODEL) and about["hash"].startswith("blake3:")
        assert NOTES["c.txt"] in (await call("file_search", query="首都")).text
        for unrelated in ("volcano eruption", "バナナの値段"):
            assert "No file matches" in (await call("file_search", query=unrelated)).text
        await call("file_delete", path="a.txt")
        assert "No file matches" in (await call("file_search", query="doctor gave medicine")).text


async def test_without_its_model_a_search_goes_by_words_and_a_replay_asks_for_none(bag, hub):
    bag.configure("files", semantic_model="someone/some-model")
    async with bag.serve("files", "--session", "first") as call:
        await write_notes(call)
        found = await call("file_search", query="revenue")
        assert "By words only: someone/some-model" in found.text and NOTES["b.txt"] in found.text
        asked = len(hub)
        await call("file_search", query="revenue")
    async with bag.serve("files", "--replay", "first") as call:
        assert "a replay downloads nothing" in (await call("file_search", query="revenue")).text
    assert 0 < asked == len(hub)
