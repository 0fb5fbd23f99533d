import pytest
from hypothesis import given
from hypothesis import strategies as st

from citebag.files.editing import edit
from citebag.model.errors import CitebagError
from tests.files.support import folder_of

RUSSIAN = "Съешь ещё этих мягких французских булок, да выпей чаю\n"
JAPANESE = "吾輩は猫である。名前はまだ無い。どこで生れたかとんと見当がつかぬ。\n"
CASES = [
    (b"cost=X", "X", r"$$5 $& \1 \g<0>", rb"cost=$$5 $& \1 \g<0>"),
    (b"a\r\nb\r\nc\r\n", "a\nb", "a\nx\nb", b"a\r\nx\r\nb\r\nc\r\n"),
    (b"a\nb\n", "a\r\nb", "a\r\nx\r\nb", b"a\nx\nb\n"),
    (b"a\rb\r", "a\nb", "a\nx\nb", b"a\rx\rb\r"),
    (b"a\r\nb\nc\r\nd", "a\nb\nc\nd", "A\nb\nc\nD\nE", b"A\r\nb\nc\r\nD\r\nE"),
    (b"a\r\nb\nc\r\n", "b", "b\nx", b"a\r\nb\nx\nc\r\n"),
    (b"\xef\xbb\xbfa\n", "a", "é", b"\xef\xbb\xbf\xc3\xa9\n"),
    ("\ufeffa\r\n".encode("utf-16-be"), "a", "😀\nb", "\ufeff😀\r\nb\r\n".encode("utf-16-be")),
    ("id,é\r\n".encode("utf-16-le"), "é", "x", "id,x\r\n".encode("utf-16-le")),
    ("id,é\n".encode("utf-16-be"), "é", "x", "id,x\n".encode("utf-16-be")),
    ("café crème\n".encode("cp1252"), "crème", "à 5 €", "café à 5 €\n".encode("cp1252")),
    (RUSSIAN.encode("cp1251"), "чаю", "кофе", RUSSIAN.replace("чаю", "кофе").encode("cp1251")),
    (JAPANESE.encode("cp932"), "猫", "犬", JAPANESE.replace("猫", "犬").encode("cp932")),
    (b'<?xml version="1.0" encoding="latin1"?>x!', "x!", "é", b'<?xml version="1.0" encoding="latin1"?>\xe9'),
    ("cafe\u0301 x".encode(), "caf\xe9", "tea", b"tea x"),
    (b"ab", "b", "", b"a"),
    (b"", "", "start", b"start"),
]


@pytest.mark.anyio
async def test_an_edit_changes_only_what_it_names(bag):
    async with bag.serve("files") as call:
        await call("file_read", path=".")
        file = folder_of(bag) / "a.txt"
        for before, old, new, after in CASES:
            file.write_bytes(before)
            reply = await call("file_edit", path="a.txt", old=old, new=new)
            assert file.read_bytes() == after, reply.text


@pytest.mark.anyio
async def test_a_refused_edit_says_where_to_look_and_changes_nothing(bag):
    async with bag.serve("files") as call:
        await call("file_read", path=".")
        file = folder_of(bag) / "a.txt"
        for before, old, new, told in [
            (b"x=1\ny=2\nx=1\n", "x=1", "z", "matches 2 places, at lines 1, 3"),
            (b"aaa", "aa", "z", "matches 2 places"),
            (
                b"top\nif x:\n\tgo()\n",
                "if x:\n    go()",
                "z",
                "lines 2-3. Copy it exactly from below.\n\nif x:\n\tgo()",
            ),
            (b"top\nThe tide is high today\n", "The tide was high today", "z", "nearly matches line 2"),
            (b"top\n", "unrelated", "z", "not in the file"),
            (b"top\n", "", "z", "old is empty"),
            ("café crème".encode("cp1252"), "crème", "猫", "cannot hold 猫"),
        ]:
            file.write_bytes(before)
            reply = await call("file_edit", path="a.txt", old=old, new=new)
            assert reply.code == "invalid_input" and told in reply.text
            assert file.read_bytes() == before


LINES = st.text("ab\n", max_size=12)


@given(LINES, LINES.filter(bool), LINES, st.sampled_from(["\n", "\r\n"]))
def test_replacing_all_agrees_with_str_replace(start, old, new, end):
    text = f"{start}{old}\n{start}"
    edited = edit(text.replace("\n", end).encode(), "a.txt", old, new, True)
    assert edited.data == text.replace(old, new).replace("\n", end).encode()


def test_a_file_that_is_not_text_is_refused():
    with pytest.raises(CitebagError, match="not a text file"):
        edit(b"a\0\1\2", "a.bin", "a", "b", False)
