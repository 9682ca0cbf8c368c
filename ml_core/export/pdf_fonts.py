"""Register the fonts of the exported PDFs."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont

REGULAR_FONT, BOLD_FONT = "DejaVuSans", "DejaVuSans-Bold"


@cache
def register_fonts() -> None:
    """Register matplotlib's DejaVu fonts, because the standard PDF fonts lack glyphs for many names."""
    # Importing matplotlib is slow, and has deadlocked on a worker thread under Wine.
    module_spec = find_spec("matplotlib")
    assert module_spec and module_spec.origin
    font_directory = Path(module_spec.origin).with_name("mpl-data") / "fonts" / "ttf"
    for font_name in (REGULAR_FONT, BOLD_FONT):
        pdfmetrics.registerFont(TTFont(font_name, font_directory / f"{font_name}.ttf"))
