"""What the tensor leaves unexplained, as a picture with a column a volume and a row a slice."""

from pathlib import Path

import numpy as np

from adwf.files import read_rows
from adwf.report.page import Figure
from adwf.report.participant.canvas import WIDTH, Canvas
from adwf.report.rows import numbers

_LEFT, _TOP, _HEIGHT = 70, 10, 240
_WHITE_PERCENT = 40


def residual_figure(stem: str, residuals_file: Path) -> Figure:
    rows = read_rows(residuals_file)
    slices = [name for name in rows[0] if name != "volume"][::-1]
    canvas, width = Canvas(_TOP + _HEIGHT + 48), WIDTH - _LEFT - 20
    if slices:
        shades = np.nan_to_num([numbers(rows, name) for name in slices]) * 255 / _WHITE_PERCENT
        canvas.picture(shades, _LEFT, _TOP, width, _HEIGHT, style="image-rendering: pixelated")
    for index in range(0, len(rows), len(rows) // 24 + 1):
        canvas.text(
            _LEFT + (index + 0.5) * width / len(rows), _TOP + _HEIGHT + 12, rows[index]["volume"], "middle"
        )
    for index in range(0, len(slices), len(slices) // 8 + 1):
        y = _TOP + (index + 0.5) * _HEIGHT / len(slices)
        canvas.text(_LEFT - 8, y, slices[index].replace("_", " "), "end")
    canvas.text(_LEFT + width / 2, canvas.height - 14, "Volume", "middle")
    canvas.grey_scale(WIDTH - 110, canvas.height - 14, 80, f"{_WHITE_PERCENT}%")
    return Figure(
        f"{stem}_desc-residuals_dwi",
        "The fit's residual in each slice and volume",
        "The residual is the difference between the measured signal and the signal that the fitted tensor "
        "predicts, as a percentage of the signal. Each column is a volume, and each row is a slice. A good "
        "scan has only noise, which gives an even dark grey. A bright dot is a faulty slice, and a bright "
        "column is a faulty volume. A bright row at the top or bottom is usually harmless, because those "
        "slices hold little brain. "
        "Slices that were already left out for signal dropout look faint here; the "
        "motion figure counts them. The corrected volumes are numbered from 0. The values are in "
        f"{residuals_file.name}.",
        canvas,
    )
