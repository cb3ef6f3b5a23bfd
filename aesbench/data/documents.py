"""An essay's plain text, from a document or from a cell that holds HTML."""

import io
import re
import zipfile
from collections.abc import Callable

from aesbench.data.archives import File, check_size
from aesbench.data.decoding import cell_text, decode, repaired
from aesbench.errors import AesbenchError

MAX_MARKUP_BYTES = 8 * 2**20  # Of a document's text with its formatting. Pictures do not count.
# What an editor writes. A pupil's "a < b" or "<NAME>" is none of these, and an HTML parser would drop it.
_HTML = re.compile(r"^<(p|div)[ >]|<br */?>|</(p|div|span|li|h\d|td|pre|body|a|b|i|u|em|strong|font)>", re.I)


def plain_essay(text: str) -> str:
    """An essay as its writer saw it: without HTML, and with garbled characters repaired."""
    text = repaired(cell_text(text), entities=not _is_html(text))
    return cell_text(_from_html(text) if _is_html(text) else text)


def _is_html(text: str) -> bool:
    return "<" in text and bool(_HTML.search(text))


def read_document(file: File) -> str:
    """The plain text of a file in one of the ``DOCUMENTS`` formats; by default, a text file."""
    try:
        return DOCUMENTS.get(file.suffix, _text)(file)
    except (AesbenchError, OSError):
        raise
    except Exception as error:  # A damaged document raises anything from KeyError to zlib.error.
        raise AesbenchError(f"{file} cannot be read as a {file.suffix} document: {error}") from None


def _from_html(html: str) -> str:
    from inscriptis import get_text
    from inscriptis.css_profiles import CSS_PROFILES
    from inscriptis.model.config import ParserConfig

    lines = get_text(html, ParserConfig(css=CSS_PROFILES["strict"])).split("\n")
    return re.sub(r"\n{3,}", "\n\n", "\n".join(" ".join(line.split()) for line in lines))


def _text(file: File) -> str:
    return plain_essay(decode(file, file.read(MAX_MARKUP_BYTES)))


def _docx(file: File) -> str:
    import mammoth

    html = mammoth.convert_to_html(_package(file), convert_image=lambda image: []).value
    return plain_essay(html)


def _odt(file: File) -> str:
    from odfdo import Document

    body = Document(_package(file)).body
    for aside in body.get_elements("//office:annotation|//text:tracked-changes"):
        aside.delete()
    paragraphs = [each.inner_text for each in body.get_elements("//text:p|//text:h")]
    return plain_essay("\n\n".join(filter(str.strip, paragraphs)))


def _rtf(file: File) -> str:
    from striprtf.striprtf import rtf_to_text

    return plain_essay(rtf_to_text(decode(file, file.read(MAX_MARKUP_BYTES))))


def _package(file: File) -> io.BytesIO:
    """A document that is a zip archive of XML and pictures, once its unpacked size is known to be sound."""
    content = io.BytesIO(file.read())
    with zipfile.ZipFile(content) as archive:
        parts = archive.infolist()
    check_size(file, sum(part.file_size for part in parts))
    markup = sum(part.file_size for part in parts if part.filename.endswith((".xml", ".rels")))
    check_size(f"The text of {file}", markup, MAX_MARKUP_BYTES)
    content.seek(0)
    return content


DOCUMENTS: dict[str, Callable[[File], str]] = {
    **dict.fromkeys([".txt", ".md", ".html", ".htm"], _text),
    ".docx": _docx,
    ".odt": _odt,
    ".rtf": _rtf,
}
