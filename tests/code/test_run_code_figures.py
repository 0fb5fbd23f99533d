"""run_code with the data-science environment."""

import base64
import re
import sys
from pathlib import Path

import pytest

from tests.code.test_run_code import python
from tests.support.packages import give_pinned_set

pytestmark = pytest.mark.anyio

PLOT = """
import matplotlib.pyplot as plt, numpy as np
plt.plot([1, 2]); plt.show(); plt.close()
plt.figure(figsize=(60, 4)); plt.plot([2, 1]);
"""


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"] if sys.platform == "linux" else ["auto"])
async def test_figures_frames_and_seeds(bag, sandbox):
    bag.configure("code", sandbox=sandbox)
    give_pinned_set(bag)
    async with bag.serve("code") as call:
        first = await call("run_code", code=PLOT, timeout_s=600)
        paths = re.findall(r"^new: (.*\.png) ", first.text, re.MULTILINE)
        assert len(first.images) == 2, first.text
        assert {base64.b64decode(each.data) for each in first.images} == {Path(p).read_bytes() for p in paths}
        again = await call("run_code", code=PLOT, reset=True)
        assert again.images == first.images and "new:" not in again.text

        many = await call("run_code", code="for n in range(8): plt.figure(figsize=(1, 1)).text(0, 0, n)")
        assert len(many.images) == 6 and "6 of 8 figures" in many.text
        assert len((await call("run_code", code="import PIL.Image; PIL.Image.new('L', (9, 9))")).images) == 1
        spoil = "import os; plt.plot([3]); plt.show(); os.system('truncate -s 99 figures/*')"
        assert not (await call("run_code", code=spoil)).images

        frame = "import pandas as pd; pd.DataFrame([range(15)]).add_prefix('column_')"
        assert re.findall(r"column_(\d+)", await python(call, frame)) == list(map(str, range(15)))
        missing = await call("run_code", code="pd.DataFrame({'a': [1]})['b']")
        assert missing.text.count("Traceback") == 1 and "pandas" not in missing.text

        drawn = await call("run_code", code="print(np.random.rand(), np.random.default_rng().random())")
        seed = bag.show(drawn.call)["details"]["seeds"]["numpy"]
        generator = f"np.random.default_rng(random.Random({seed}).getrandbits(128))"
        expected = f"import random; print(np.random.RandomState({seed}).rand(), {generator}.random())"
        assert drawn.text.endswith(await python(call, expected))
