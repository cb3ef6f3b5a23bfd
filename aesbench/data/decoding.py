"""From bytes and cells to clean text."""

import io
import logging
import math
import unicodedata

from aesbench.errors import AesbenchError

log = logging.getLogger(__name__)
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


def decode(name: object, content: bytes) -> str:
    """A text file's content, with every line ending in ``\\n``."""
    import chardet

    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
    encoding = found["encoding"] or "utf-8"
    legacy = not encoding.lower().startswith(("ascii", "utf"))
    if legacy:
        import ftfy.bad_codecs  # noqa: F401

        log.warning("Reading %s as %s. If letters come out wrong, save it as UTF-8.", name, encoding)
        encoding = "sloppy-windows-1252"  # It keeps every byte, so UTF-8 within the file can be repaired.
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding).read()
    except UnicodeError:
        raise AesbenchError(
            f"{name} is not text, and its extension names no other format that aesbench reads. Save a table "
            "as .xlsx or as CSV in UTF-8, and an essay as .docx or .txt."
        ) from None
    return repaired(text) if legacy else text


def repaired(text: str, entities: bool = False) -> str:
    """Text that was once decoded wrongly, put right. With ``entities``, ``&amp;`` becomes ``&`` too."""
    if text.isascii() and not (entities and "&" in text):
        return text
    import ftfy

    return ftfy.fix_text(
        text, unescape_html=entities, uncurl_quotes=False, fix_character_width=False, fix_line_breaks=False
    )


def cell_text(cell: object) -> str:
    """A cell as trimmed text, with composed accents, plain spaces and plain line ends."""
    if isinstance(cell, str):
        plain = cell.strip().replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
        return unicodedata.normalize("NFC", plain)
    if isinstance(cell, bytes):
        return cell_text(cell.decode(errors="replace"))
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
