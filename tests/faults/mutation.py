"""Small wrong changes to JSON and to bytes. `chance` is a seeded Random, or a fuzzer's stand-in for one."""

from copy import deepcopy

ODD = (
    *(None, True, False, 0, -1, 1.5, 2**53 - 1, 10**30, 1e308, float("nan")),
    *([], [None], [[]], [{}], [1], ["x"], {}, {"": None}, {"type": "text"}),
    *("", " ", "x", "\0", "\ud800", "é\n\u202e", "x" * 300, "..", "/", "[", "{", '"', "%", "<b>", "²"),
    *("http://[", "http://a:b/", "https://\ud800.example/", "//", "0001-01-01T00:00:00Z"),
    *("9999-12-31T23:59:59Z", "s_" + "0" * 16, "c_" + "0" * 16, "blake3:" + "0" * 64),
)


def places(value):
    """Each container in `value`, with each of its keys."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


def mutated(value, chance, names=(), known=()):
    """A copy with a few members dropped, replaced or swapped, or added under one of `names`.

    `known` has values that mean something elsewhere, such as the ids of other records.
    """
    value = deepcopy(value)
    for _ in range(chance.choice((1, 1, 1, 2, 3))):
        if not (found := list(places(value))):
            break
        (holder, key), (other, other_key) = chance.choice(found), chance.choice(found)
        match chance.choice(("odd", "odd", "drop", "borrow", "text", "add", "known")):
            case "drop":
                del holder[key]
            case "borrow":
                holder[key] = deepcopy(other[other_key])
            case "text" if isinstance(holder[key], str):
                data = scrambled(holder[key].encode(errors="replace"), chance)
                holder[key] = data.decode(errors="replace")
            case "add" if names and isinstance(holder, dict):
                holder[chance.choice(names)] = deepcopy(chance.choice(ODD))
            case "known" if known and isinstance(holder[key], list):
                holder[key].append(chance.choice(known))
            case "known" if known:
                holder[key] = chance.choice(known)
            case _:
                holder[key] = deepcopy(chance.choice(ODD))
    return value


def scrambled(data, chance):
    start = chance.randrange(len(data) + 1)
    end = start + chance.choice((0, 1, 1, 4, len(data)))
    return data[:start] + chance.randbytes(chance.choice((0, 1, 1, 4))) + data[end:]
