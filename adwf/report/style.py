"""What the figures of both reports share: colours, and making users' text fit."""

import re

# Okabe and Ito's colours, which stay apart in every common colour blindness.
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"
COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY)
INK, GREY, FAINT, WHITE, BLACK = "#1c2430", "#67707c", "#e3e6ea", "#ffffff", "#000000"

FONTS = ("Helvetica", "Arial", "Liberation Sans", "DejaVu Sans")

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def legal_xml(text: str) -> str:
    return _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", text)


def shortened(text: str, length: int) -> str:
    """`text` without its middle if it is too long: names of tracts differ at both ends."""
    return text if len(text) <= length else f"{text[: length // 2]}…{text[len(text) - (length - 1) // 2 :]}"
