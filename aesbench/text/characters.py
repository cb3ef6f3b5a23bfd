"""One spelling for characters that editors write in several ways."""

import unicodedata

_APOSTROPHES = "\u2018\u2019\u201a\u201b\u02bc\u00b4\u2032`"
_QUOTES = "\u201c\u201d\u201e\u201f\u00ab\u00bb"
_INVISIBLE = "\u00ad\u200b\ufeff"
_TABLE = str.maketrans(_APOSTROPHES + _QUOTES, "'" * len(_APOSTROPHES) + '"' * len(_QUOTES), _INVISIBLE)


def straighten(text: str) -> str:
    """The text with straight quotes, without invisible marks, and in Unicode's compatibility form."""
    return unicodedata.normalize("NFKC", text.encode(errors="replace").decode().translate(_TABLE))
