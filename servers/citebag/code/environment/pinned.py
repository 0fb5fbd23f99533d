"""The data-science set, which all of a user's workspaces share."""

from functools import cache
from pathlib import Path

import platformdirs
from blake3 import blake3

from citebag.code.environment.base import ABI
from citebag.config import Config

PINS = Path(__file__).with_name("pinned.txt")
MODULES = frozenset(
    {"numpy", "pandas", "matplotlib", "mpl_toolkits", "pylab", "scipy", "openpyxl", "PIL", "dateutil"}
    | {"contourpy", "cycler", "fontTools", "kiwisolver", "packaging", "pyparsing", "tzdata", "et_xmlfile"}
)
_LIST_FONTS = "import sys; sys.path.append(sys.argv[1]); import matplotlib.font_manager"


@cache
def pins() -> dict[str, str]:
    """The versions for this Python and platform."""
    from packaging.requirements import Requirement

    lines = map(Requirement, PINS.read_text(encoding="utf-8").splitlines())
    return {each.name: str(each.specifier)[2:] for each in lines if not each.marker or each.marker.evaluate()}


def as_lines(versions: dict[str, str]) -> list[str]:
    return [f"{name}=={version}" for name, version in versions.items()]


class Pinned:
    def __init__(self) -> None:
        name = f"{ABI}-{blake3(PINS.read_bytes()).hexdigest(6)}"
        self.home = platformdirs.user_cache_path("citebag", appauthor=False).resolve() / "packages" / name
        self.shown = self.home / "shown"  # what the sandbox may read
        self.site = self.shown / "site"  # missing until it is whole
        self.fonts = self.site / ".fonts"

    @property
    def ready(self) -> bool:
        return self.site.is_dir()

    async def build(self, config: Config) -> None:
        from citebag.code.environment.installer import installing

        async with installing(config, self.home) as installer:
            if self.ready:
                return
            site = installer.site
            await installer.unpack(as_lines(pins()))
            await installer.compile()
            await installer.python("-c", _LIST_FONTS, site, MPLCONFIGDIR=str(site / self.fonts.name))
            (site / "citebag.pth").write_text("import citebag_fonts\n", encoding="utf-8")
            self.shown.mkdir(exist_ok=True)
            site.rename(self.site)
