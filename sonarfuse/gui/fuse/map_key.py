"""The legend or colour bar beneath a map."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QLinearGradient, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from sonarfuse.formats.geotiff import Category
from sonarfuse.report.maps import ColourBar

_GAP, _SWATCH, _BAR = 10, 13, 220


class MapKey(QWidget):
    """One line, or as many as a long legend needs."""

    def __init__(self) -> None:
        super().__init__()
        self.show_key("", ())

    def show_key(self, title: str, key: tuple[Category, ...] | ColourBar) -> None:
        self.title, self._key = title, key
        self._fit()
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.title:
            return
        key, middle = self._key, Qt.AlignmentFlag.AlignVCenter
        title, *places = self._places()
        with QPainter(self) as painter:
            painter.drawText(title, middle, f"{self.title}:")
            if isinstance(key, ColourBar):
                bar = QRectF(places[0].left() + 14, places[0].center().y() - 6, _BAR, 12)
                ramp = QLinearGradient(bar.topLeft(), bar.topRight())
                for step in range(0, 256, 17):
                    ramp.setColorAt(step / 255, QColor(*key.colours[step].tolist()))
                painter.fillRect(bar, ramp)
                painter.drawText(places[0], middle, "0")
                painter.drawText(places[0].adjusted(_BAR + 20, 0, 0, 0), middle, f"{key.top:.2g}")
                return
            for category, place in zip(key, places, strict=True):
                swatch = QRectF(place.left(), place.center().y() - 6, 12, 12)
                painter.setBrush(QColor(category.colour))
                painter.drawRect(swatch)
                if category.striped:
                    painter.fillRect(swatch, Qt.BrushStyle.BDiagPattern)
                painter.drawText(place.adjusted(_SWATCH + 4, 0, 0, 0), middle, category.name)

    def _fit(self) -> None:
        self.setFixedHeight(int(self._places()[-1].bottom()) + 3)

    def _places(self) -> list[QRectF]:
        """For the title, then for the bar or each category."""
        measure, key = self.fontMetrics().horizontalAdvance, self._key
        widths = [measure(self.title) + 8]
        if isinstance(key, ColourBar):
            widths.append(_BAR + 70)
        else:
            widths += [_SWATCH + 6 + measure(category.name) for category in key]
        places: list[QRectF] = []
        corner, height = QPointF(_GAP, 3), self.fontMetrics().height() + 4
        for width in widths:
            if places and corner.x() + width > self.width():
                corner = QPointF(_GAP, corner.y() + height)
            places.append(QRectF(corner.x(), corner.y(), width, height))
            corner += QPointF(width + _GAP, 0)
        return places
