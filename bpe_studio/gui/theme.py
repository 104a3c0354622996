"""Light and dark.

Widgets that paint themselves ask `colors()` as they paint. Others take their look from
`resources/theme.qss`, by class or by a `role` property: see `widgets.py`.
"""

from dataclasses import asdict, dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from string import Template

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QGuiApplication, QIcon, QPainter, QPalette
from PySide6.QtWidgets import QApplication

RESOURCES = Path(str(files("bpe_studio.resources")))
CHOICES = ("system", "light", "dark")


@dataclass(frozen=True)
class Colors:
    window: str
    card: str
    field: str
    hover: str
    border: str
    outline: str
    text: str
    muted: str
    disabled: str
    accent: str
    accent_fill: str
    accent_hover: str
    selection: str
    error: str
    error_fill: str
    tokens: tuple[str, ...]
    """Backgrounds. Cool and warm alternate, which red-green colour blindness leaves apart."""
    lines: tuple[str, ...]
    """For the series of a plot."""


LIGHT = Colors(
    window="#f1f2f6",
    card="#ffffff",
    field="#fafbfd",
    hover="#eceef4",
    border="#e0e3ea",
    outline="#c9ceda",
    text="#1a1e29",
    muted="#5f687c",
    disabled="#a6adbc",
    accent="#3a55d6",
    accent_fill="#3f5bdb",
    accent_hover="#3149bd",
    selection="#e0e6fc",
    error="#b3261e",
    error_fill="#fdeceb",
    tokens=("#c8dffc", "#fde2ad", "#ded2fa", "#d3eeb4", "#b9e8f0", "#fdd2bf"),
    lines=("#3f5bdb", "#d9730d", "#0f9488", "#c2419a", "#7a8394", "#8a6d00", "#c8372d", "#3c9a2e"),
)
DARK = Colors(
    window="#121419",
    card="#1b1e25",
    field="#16181e",
    hover="#272b35",
    border="#2a2e39",
    outline="#3c4251",
    text="#e8eaf0",
    muted="#9aa2b5",
    disabled="#5a6172",
    accent="#8ea3ff",
    accent_fill="#4a66e6",
    accent_hover="#5d77ee",
    selection="#28325a",
    error="#ff9a90",
    error_fill="#3a1f20",
    tokens=("#25487a", "#654a16", "#493a7d", "#38551f", "#16525e", "#6f3a29"),
    lines=("#8ea3ff", "#f5a54a", "#3cc9b9", "#ee86cb", "#a7afc0", "#d9c04f", "#ff7b6e", "#7fd06c"),
)


@cache
def colors() -> Colors:
    """Cached until the theme changes, since one repaint asks hundreds of times."""
    return DARK if QGuiApplication.palette().window().color().lightness() < 128 else LIGHT


def icon(name: str) -> QIcon:
    """Disabled, it fades. Qt would lighten it, which in the dark theme makes it stand out."""
    drawn = QIcon(str(RESOURCES / f"{name}.svg"))
    faded = drawn.pixmap(64)
    with QPainter(faded) as painter:
        painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_DestinationIn)
        painter.fillRect(faded.rect(), QColor(0, 0, 0, 100))
    drawn.addPixmap(faded, QIcon.Mode.Disabled)
    return drawn


def scaled_font(scale: float) -> QFont:
    font = QGuiApplication.font()
    font.setPointSizeF(font.pointSizeF() * scale)
    return font


def fixed_font() -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setPointSizeF(QGuiApplication.font().pointSizeF())
    return font


class Theme(QObject):
    """Keeps the application in the chosen theme, or in the system's."""

    def __init__(self, parent: QObject, choice: str = "system") -> None:
        super().__init__(parent)
        self.choice = choice
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply)
        self._apply()

    def choose(self, choice: str) -> None:
        self.choice = choice
        self._apply()

    def _apply(self) -> None:
        system_is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        dark = self.choice == "dark" or (self.choice != "light" and system_is_dark)
        chosen = DARK if dark else LIGHT
        template = Template((RESOURCES / "theme.qss").read_text(encoding="utf-8"))
        sheet = template.substitute(asdict(chosen), resources=RESOURCES.as_posix())
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        if application.styleSheet() == sheet:
            return
        if not application.styleSheet():
            application.setStyle("Fusion")
        application.setPalette(_palette(chosen))
        colors.cache_clear()
        application.setStyleSheet(sheet)


def _palette(chosen: Colors) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(chosen.card), QColor(chosen.window))
    for color, roles in (
        (chosen.card, (role.Base, role.ToolTipBase)),
        (chosen.field, (role.AlternateBase,)),
        (chosen.text, (role.Text, role.WindowText, role.ButtonText, role.ToolTipText)),
        (chosen.muted, (role.PlaceholderText,)),
        (chosen.accent_fill, (role.Highlight, role.Accent)),
        (chosen.accent, (role.Link,)),
        ("#ffffff", (role.HighlightedText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(color))
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(chosen.disabled))
    return palette
