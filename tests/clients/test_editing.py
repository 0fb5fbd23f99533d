"""The editors, over configs in many spellings."""

import itertools

import pytest

from citebag.clients import jsonc, toml
from citebag.clients.changes import Change, apply, revert

ENTRY = {"command": 'C:\\Program Files\\é "x"\\citebag.exe', "args": ["serve"], "env": {"A.B": "// no"}}
JSON_CHANGES = [
    Change("entry", ("mcp", "citebag"), ENTRY),
    Change("setting", ("search",), "off"),
    Change("item", ("permissions", "deny"), "WebSearch"),
    Change("item", ("permissions", "deny"), "WebFetch"),
]
TOML_CHANGES = JSON_CHANGES[:2]
JSON_TEXTS = [
    "{}",
    '{"a":1}',
    '{ "mcp": {}, "search": "on", "permissions": {"deny": ["WebFetch"]} }',
    '{\n  "a": "C:\\\\xampp\\\\", // one\n  "b": "/* ,} */" // two\n}\n',
    '// top\n{\n\t"mcp": {\n\t\t// "old": {},\n\t},\n\t"permissions": {"deny": [/* none */]},\n}\n// end',
    '{\n  "mcp": {\n    "citebag": { "command": "old" /* mine */ },\n    "b": [1, 2,],\n  }\n}',
    '{"mcp": null, "permissions": {"deny": null}}',
    '{"search": 1, "search": 2}',
]
TOML_TEXTS = [
    "",
    "a = 1\n",
    "#:schema x.json\n# about t\n[t]\nsearch = 'x'\n",
    'search   =   \'on\' # why = [\n\n[mcp.a]\nb = """\n[mcp.citebag]\n"""\n'
    'c = [\n  "]", # ]\n]\n\n# t\n[t]\n',
    '[mcp."citebag"]\ncommand = \'old\'  # mine\n[mcp."citebag".env]\nK = "v"\n\n'
    "# t\n[[t]]\nd = 1979-05-27\n",
    "[mcp]\ncitebag = {command='old'} # mine\nother = {}\n",
    'mcp = { a = { command = "x" } }\n',
    'mcp.a.command = "x"\n',
]
CASES = [(jsonc, JSON_CHANGES, text) for text in JSON_TEXTS] + [
    (toml, TOML_CHANGES, text) for text in TOML_TEXTS
]


@pytest.mark.parametrize(("syntax", "changes", "text"), CASES)
def test_changes_in_any_order_are_made_once_and_taken_back_by_key_to_the_byte(syntax, changes, text):
    for order in itertools.permutations(changes):
        changed = apply(syntax, text, order)
        settings = syntax.load(changed)
        assert settings["mcp"]["citebag"] == ENTRY and settings["search"] == "off"
        assert apply(syntax, changed, order) == changed
        restored = revert(syntax, changed, order, text)
        assert syntax.load(restored) == syntax.load(text)
        assert restored == text


@pytest.mark.parametrize("text", ["a = 1", "[t]\na = 1 # no line end", "[mcp]\ncitebag.command = 'old'\n"])
def test_other_toml_spellings_keep_their_meaning(text):
    changed = apply(toml, text, TOML_CHANGES)
    assert toml.load(changed)["mcp"]["citebag"] == ENTRY
    assert toml.load(revert(toml, changed, TOML_CHANGES, text)) == toml.load(text)


def test_a_comment_below_our_table_stays_with_the_table_that_it_describes():
    later = "\n# My other server\n[mcp.other]\ncommand = 'x'\n"
    changed = apply(toml, "a = 1\n", TOML_CHANGES) + later
    assert revert(toml, changed, TOML_CHANGES, "a = 1\n") == "a = 1\n" + later


@pytest.mark.parametrize(
    "text", ['{"mcp": {"mine": {', "[]", "{,}", '{"a": 1} /* open', '{"a": "\\', '{"mcp": 3}']
)
def test_broken_json_is_refused(text):
    with pytest.raises(ValueError):
        apply(jsonc, text, JSON_CHANGES)
