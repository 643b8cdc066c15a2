"""Small pieces that the whole window shares. Users' text is always shown as plain text."""

import html
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, cast

import qtawesome
from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QAction, QColor, QIcon, QPainter, QPaintEvent, QPixmap
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSlider,
    QStyle,
    QStyleOptionComboBox,
    QStylePainter,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from sonarfuse.gui.controls.messages import showing_errors

STYLE = """
QDialogButtonBox { dialogbuttonbox-buttons-have-icons: 0; }
QToolButton:checked {
    background: rgba(48, 140, 198, 70); border: 1px solid #308cc6; border-radius: 3px;
}
QCheckBox::indicator:unchecked, QRadioButton::indicator:unchecked {
    width: 12px; height: 12px; border: 1px solid #8a8a8a; background: palette(base);
}
QRadioButton::indicator:unchecked { border-radius: 7px; }
*[role="heading"] { font-weight: 600; }
QLabel[role="title"] { font-size: 17pt; font-weight: 600; }
QLabel[role="error"] { color: #d93a2f; }
QLabel[role="notice"] { background: #ffe9a8; color: #3d2e00; padding: 0 6px; }
QFrame[role="banner"] { background: #ffe9a8; }
"""
ELIDE = Qt.TextElideMode.ElideRight  # long names tend to differ at their ends
TOOL_ICON = QSize(22, 22)
STRETCH = 0  # in a row or column, the space that takes up the slack

Part = QWidget | QLayout | int


def icon(name: str, colour: str | None = None) -> QIcon:
    """Return one of the Material Design icons."""
    return cast(QIcon, _icon_font().icon(f"mdi6.{name}", **({"color": colour} if colour else {})))


@cache
def _icon_font() -> Any:
    """Load the one font from its folder. On Windows, qtawesome would install all of its own."""
    folder = Path(qtawesome.__file__).with_name("fonts")
    files = (next(folder.glob(f"materialdesignicons6-*.{end}")).name for end in ("ttf", "json"))
    return qtawesome.IconicFont(("mdi6", *files, str(folder)))


def swatch(colour: str, pattern: Qt.BrushStyle = Qt.BrushStyle.SolidPattern) -> QIcon:
    pixmap = QPixmap(32, 32)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        brush = painter.brush()
        brush.setColor(QColor(colour))
        brush.setStyle(pattern)
        painter.fillRect(pixmap.rect(), brush)
    return framed_icon(pixmap)


def framed_icon(pixmap: QPixmap) -> QIcon:
    """Return a picture of 32 × 32 pixels as an icon with a dark edge."""
    with QPainter(pixmap) as painter:
        painter.setPen(QColor("#606060"))
        painter.drawRect(0, 0, 31, 31)
        painter.drawRect(1, 1, 29, 29)
    result = QIcon(pixmap)
    result.addPixmap(pixmap, QIcon.Mode.Selected)  # or Qt would tint it
    return result


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setProperty("role", role)
    return widget


def hint(text: str = "") -> QLabel:
    """Return a label of quieter text that explains."""
    widget = label(text, wrap=True)
    palette = widget.palette()
    colour = palette.windowText().color()
    colour.setAlpha(170)
    palette.setColor(widget.foregroundRole(), colour)
    widget.setPalette(palette)
    return widget


def bar_hint() -> QLabel:
    """Return a hint that keeps to one line: a second would move the image under the pointer."""
    widget = hint()
    widget.setWordWrap(False)
    widget.setIndent(4)
    widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return widget


def tip(text: str) -> str:
    return f"<qt>{html.escape(text)}</qt>"


def button(text: str, clicked: Callable[[], object], icon_name: str = "") -> QPushButton:
    widget = QPushButton(text.replace("&", "&&"), autoDefault=False)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if icon_name:
        widget.setIcon(icon(icon_name))
    widget.clicked.connect(lambda: _attempt(widget, clicked))
    return widget


def action_button(action: QAction, with_text: bool = False) -> QToolButton:
    widget = QToolButton(autoRaise=True)
    widget.setIconSize(TOOL_ICON)
    widget.setDefaultAction(action)
    if with_text:
        widget.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return widget


def divider() -> QFrame:
    line = QFrame(frameShape=QFrame.Shape.VLine, frameShadow=QFrame.Shadow.Sunken)
    line.setFixedWidth(11)
    return line


def rule() -> QFrame:
    line = QFrame()
    line.setStyleSheet("background: rgba(128, 128, 128, 70)")
    line.setFixedHeight(1)
    return line


def slider(low: int, high: int, value: int) -> QSlider:
    widget = QSlider(Qt.Orientation.Horizontal)
    widget.setMinimum(low)
    widget.setMaximum(high)
    widget.setValue(value)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return widget


def enter_commits(box: QAbstractSpinBox) -> None:
    """Make a box's value count only once it is typed in full, and then give up the keys."""
    box.setKeyboardTracking(False)
    box.editingFinished.connect(box.clearFocus)


class Chooser(QComboBox):
    """A combo box of Python values. Only the user's choices signal."""

    def __init__(self, choices: Iterable[tuple[str, Any]] = ()) -> None:
        super().__init__()
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(6)
        self._values: list[Any] = []
        self.offer(choices)

    @property
    def value(self) -> Any:
        return self._values[self.currentIndex()] if self.currentIndex() >= 0 else None

    def offer(self, choices: Iterable[tuple[str, Any]]) -> None:
        """Replace the choices, keeping the current one if it is still among them."""
        before, choices = self.value, list(choices)
        if choices == [(self.itemText(n), value) for n, value in enumerate(self._values)]:
            return
        self._values = [value for _, value in choices]
        with QSignalBlocker(self):
            self.clear()
            self.addItems([text for text, _ in choices])
        self.choose(before)

    def choose(self, value: Any) -> None:
        if value in self._values:
            with QSignalBlocker(self):
                self.setCurrentIndex(self._values.index(value))

    def paintEvent(self, event: QPaintEvent) -> None:
        """End a long choice with an ellipsis, where Qt would cut it off."""
        painter, option, box = QStylePainter(self), QStyleOptionComboBox(), QStyle.ComplexControl
        self.initStyleOption(option)
        field = QStyle.SubControl.SC_ComboBoxEditField
        room = self.style().subControlRect(box.CC_ComboBox, option, field, self).width()
        option.currentText = self.fontMetrics().elidedText(
            self.currentText(), Qt.TextElideMode.ElideRight, room
        )
        painter.drawComplexControl(box.CC_ComboBox, option)
        painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)


def name_box(known: Sequence[str]) -> QComboBox:
    box = QComboBox(editable=True)
    box.addItems(known)
    box.setCurrentText("")
    # Completing inline turns a new name into a known one, and a popup swallows the next click.
    box.setCompleter(None)  # type: ignore[arg-type]
    if typed := box.lineEdit():
        typed.setPlaceholderText("A new name, or one from the list")
    return box


def row(*parts: Part, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts, margin, spacing)


def column(*parts: Part, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, margin, spacing)


def holding(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def scrolling(layout: QLayout) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setWidget(holding(layout))
    return area


def empty_out(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()


def _attempt(parent: QWidget, action: Callable[[], object]) -> None:
    with showing_errors(parent.window()):
        action()


def _filled(layout: QBoxLayout, parts: Iterable[Part], margin: int, spacing: int) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for part in parts:
        if isinstance(part, QWidget):
            layout.addWidget(part)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addStretch(1)
    return layout
