"""Names that users type."""

import unicodedata

from pathvalidate import sanitize_filename

from sonarfuse._base.errors import InputError

MAX_NAME = 200


def tidy(name: str) -> str:
    """Without stray spaces, and with accents spelt one way (macOS and Windows differ)."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def folded(name: str) -> str:
    """The form in which two names match whatever their case."""
    return tidy(name).casefold()


def checked_name(kind: str, name: str) -> str:
    name = tidy(name)
    unprintable = any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name)
    if not 0 < len(name) <= MAX_NAME or unprintable:
        raise InputError(f"{kind} needs a name of 1 to {MAX_NAME} printable characters.")
    return name


def file_stem(name: str) -> str:
    """The start of an output file's name, which any system accepts."""
    stem = sanitize_filename(name, replacement_text="_", platform="universal", max_len=MAX_NAME)
    return str(stem).lstrip(".") or "_"
