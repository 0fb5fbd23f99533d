"""Saves figures in the workspace, under names that depend only on their bytes."""

import io
import sys
from typing import Any

_LONGEST_SIDE = 1600  # pixels; models see no more
_BYTES = 1_000_000
_NAMED = 100  # in one reply


class Figures:
    def __init__(self, workspace: str) -> None:
        self._workspace = workspace
        self._saved: dict[str, None] = {}

    def save(self, value: Any) -> bool:
        """Whether the value is a Matplotlib figure or a Pillow image, which is then saved."""
        drawn, pillow = sys.modules.get("matplotlib.figure"), sys.modules.get("PIL.Image")
        if drawn and isinstance(value, drawn.Figure):
            render = _render_figure
        elif pillow and isinstance(value, pillow.Image):
            render = _render_image
        else:
            return False
        side = _LONGEST_SIDE
        while len(data := render(value, side)) > _BYTES:
            side = side * 2 // 3
        self._keep(data)
        return True

    def _keep(self, data: bytes) -> None:
        import hashlib
        from pathlib import Path

        name = f"figures/figure-{hashlib.sha256(data).hexdigest()[:8]}.png"
        path = Path(self._workspace, name)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(data)
        self._saved[name] = None

    def save_open(self) -> None:
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            try:
                for number in pyplot.get_fignums():
                    if (figure := pyplot.figure(number)).get_children()[1:]:  # the first is its background
                        self.save(figure)
            finally:
                self.discard_open()

    def discard_open(self) -> None:
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")

    def take(self) -> list[str]:
        saved, self._saved = self._saved, {}
        return list(saved)[:_NAMED]


def _render_figure(figure: Any, side: int, /) -> bytes:
    dpi = min(figure.dpi, side / max(figure.get_size_inches()))
    figure.savefig(
        file := io.BytesIO(), format="png", dpi=dpi, bbox_inches="tight", metadata={"Software": None}
    )
    return file.getvalue()


def _render_image(image: Any, side: int, /) -> bytes:
    copy = image.convert("RGBA")
    copy.thumbnail((side, side))
    copy.save(file := io.BytesIO(), format="png")
    return file.getvalue()
