"""A program that removes the browser's folder when its input closes, as when the server is killed."""

import shutil
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    sys.stdin.read()
    # A browser that is still closing writes its profile again.
    for _ in range(20):
        shutil.rmtree(folder, ignore_errors=True)
        time.sleep(2)
        if not folder.exists():
            break
