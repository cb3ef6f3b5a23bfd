"""Filling the templates in this package. Every value is escaped, and loses its control characters."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from aesbench.reporting.document import plain


def _as_text(value: object) -> object:
    """Markup, which a template's own macros return, is left as it is."""
    return plain(value) if isinstance(value, str) and not hasattr(value, "__html__") else value


def fill(template: str, **values: object) -> str:
    environment = Environment(
        loader=PackageLoader("aesbench.reporting", ""),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(f"{template}.jinja").render(values)
