"""Import a large transcript, against the least that any reader must do: parse each line."""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.harness import scratch
from tests.support.bag import COMMAND, Bag
from tests.transcripts.written import asks, gets, said

PARSE = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"


def write(path: Path, size: int) -> None:
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9))) for _ in range(5_000)]
    text = " ".join(chance.choices(words, k=1_000_000))

    def some(length: int) -> str:
        return text[(start := chance.randrange(len(text) - length)) : start + length]

    with path.open("w") as out:
        n = 0
        while out.tell() < size:
            use = f"use-{n}"
            for line in (said("assistant", some(400)), asks(use, "Read", path=use), gets(use, some(10_000))):
                out.write(json.dumps(line | {"sessionId": "large", "uuid": str(n := n + 1)}) + "\n")


def measure(bag: Bag, *command: str | Path) -> tuple[float, float, float]:
    """Seconds on the clock and of CPU, and the most megabytes in memory."""
    began = time.perf_counter()
    child = subprocess.Popen(command, env=bag.env, cwd=bag.cwd)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    memory = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, memory


def main() -> None:
    megabytes = int(sys.argv[1]) if sys.argv[1:] else 500
    with scratch() as bag:
        bag.configure("engines.brave", key="made-up-key-to-redact")
        write(path := bag.cwd / "large.jsonl", megabytes * 1_000_000)
        _, floor, _ = measure(bag, sys.executable, "-c", PARSE, path)
        for label in ("import", "import again"):
            seconds, cpu, memory = measure(bag, COMMAND, "import", "--from", "claude", path)
            speed = f"{cpu:.1f} s of CPU, {cpu / floor:.1f} times bare parsing"
            print(f"{label}: {seconds:.1f} s ({speed}), {memory:.0f} MB of memory")


if __name__ == "__main__":
    main()
