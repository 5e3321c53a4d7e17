"""Read a file as text. Documents and tables are all decoded here."""

from pathlib import Path

lazy from bs4.dammit import UnicodeDammit

from bvsym.errors import InputError

MAX_FILE_BYTES = 100_000_000  # Notebooks embed their figures.


def read_file_text(path: Path) -> str:
    """Return the text of `path`, in the encoding of its byte-order mark, or else UTF-8 or Windows-1252."""
    try:
        if path.is_dir():
            raise InputError(f"{path}: expected a file, found a directory")
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {(error.strerror or 'cannot be read').lower()}") from error
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path}: the file is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    if not content:
        return ""
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""
    if "\0" in text:
        raise InputError(
            f"{path}: character {text.index('\0') + 1} is NUL, so this is a binary file, "
            "or UTF-16 without a byte-order mark; save it as UTF-8 text"
        )
    return text
