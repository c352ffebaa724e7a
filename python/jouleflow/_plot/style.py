"""What the charts share: colours, the words on their axes, and names that stay text."""

import functools
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy
from matplotlib import font_manager, ticker

Values = Mapping[str, Any]

# Okabe and Ito's, which readers with any colour vision can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
GREY, INK = "#b4b4b4", "#222222"
MARKERS = "osD^vP"
MAIN_FONT = "DejaVu Sans"  # It comes with Matplotlib.
NAME_LETTERS_PER_IN = 7  # A name gets under half of the figure's width.
LEGEND_LETTERS_PER_IN = 17
LEGEND_KEY_LETTERS = 6

SETTINGS = {
    "font.size": 8,
    "font.family": [MAIN_FONT],
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "lines.linewidth": 1,
    "lines.markersize": 4,
    "hatch.linewidth": 0.5,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0.3,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.4,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.3,
    "svg.fonttype": "none",
    "svg.hashsalt": "jouleflow",
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
}


@functools.cache
def _font_with(character: str) -> str | None:
    fonts = sorted(
        (font for font in font_manager.fontManager.ttflist if font.style == "normal"),
        key=lambda font: (font.name != MAIN_FONT, "Sans" not in font.name, font.name),
    )
    for font in fonts:
        # Matplotlib's last resort has a box for every character.
        if font.weight != 400 or font.name.startswith("Last Resort"):
            continue
        try:
            if font_manager.get_font(font.fname).get_char_index(ord(character)):
                return str(font.name)
        except (OSError, RuntimeError):  # Removed since it was listed, or has no outlines.
            continue
    return None


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)


@dataclass
class Drawing:
    """The data, and the choices that hold for a whole figure."""

    data: Values
    most_rows: int
    width_in: float
    viewer_has_fonts: bool  # As for SVG, whose text is set by the program that shows it.
    fonts: dict[str, None] = field(default_factory=lambda: {MAIN_FONT: None})

    @property
    def report(self) -> Any:
        return self.data["report"]

    def name(self, text: str) -> str:
        """The end of a long text, with a code for each character that cannot be shown."""
        room = int(NAME_LETTERS_PER_IN * self.width_in)
        pieces = [self._character(character) for character in text[-room:]]
        while len(pieces) > 1 and sum(map(_width, pieces)) > room:
            del pieces[0]
        return ("…" if len(pieces) < len(text) else "") + "".join(pieces)

    def _character(self, character: str) -> str:
        category = unicodedata.category(character)
        if not category.startswith("C") and category not in ("Zl", "Zp"):
            if font := _font_with(character):
                self.fonts[font] = None
            if font or self.viewer_has_fonts:
                return character
        return f"<U+{ord(character):04X}>"

    def energy_title(self, what: str, unit: str | None = None) -> str:
        """Such as "Estimated net energy (J)"."""
        per = f" / {self.name(unit)}" if unit else ""
        is_mixed = any(part["measured_joules"] for part in self.report["parts"].values())
        quality = "Partly estimated" if is_mixed else "Estimated"
        return f"{quality if self.report['estimated'] else 'Measured'} {what} (J{per})"


def numbers(values: Iterable[float | None]) -> Any:
    """A missing one is NaN, which leaves a gap."""
    return numpy.array(list(values), dtype=float)


def intervals(items: Sequence[Values], key: str) -> tuple[Any, Any]:
    """The figures, and their distances to the ends of their intervals."""
    middle, low, high = (numbers(i[key + end] for i in items) for end in ("", "_low", "_high"))
    return middle, numpy.maximum([middle - low, high - middle], 0)


def add_legend(axes: Any, entries: Sequence[tuple[Any, str]]) -> None:
    """Above the axes, in as many columns as fit."""
    letters = LEGEND_LETTERS_PER_IN * axes.figure.bbox.width / axes.figure.dpi
    widest = max((_width(label) for _, label in entries), default=0) + LEGEND_KEY_LETTERS
    legend = axes.legend(
        [handle for handle, _ in entries],
        ["-"] * len(entries),
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=max(1, int(letters / widest)),
    )
    # Given at first, a label that starts with an underscore would be dropped.
    for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
        text.set_text(label)


def use_log_scale(axes: Any, which: str) -> None:
    """With plain labels, since the default ones are mathematics."""
    axes.set(**{f"{which}scale": "log"})
    axis = getattr(axes, f"{which}axis")
    low, high = axis.get_data_interval()
    steps = (1,) if high > 100 * low else (1, 2, 5) if high > 4 * low else range(1, 10)
    axis.set_major_locator(ticker.LogLocator(subs=tuple(steps)))
    axis.set_major_formatter(
        ticker.EngFormatter(sep="") if high > 1e4 else ticker.StrMethodFormatter("{x:g}")
    )
    axis.set_minor_formatter(ticker.NullFormatter())
