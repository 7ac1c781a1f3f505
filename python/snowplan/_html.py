"""Tables for a notebook. Names and values come from files, so all are escaped."""

import html
from collections.abc import Iterable


def table(caption: str, header: Iterable[object], rows: Iterable[Iterable[object]], notes: Iterable[str] = ()) -> str:
    body = "".join(_row("td", row) for row in rows)
    grid = f"<table><thead>{_row('th', header)}</thead><tbody>{body}</tbody></table>" if body else ""
    return "".join([_paragraph(caption) if caption else "", grid, *map(_paragraph, notes)])


def _row(tag: str, cells: Iterable[object]) -> str:
    return "<tr>" + "".join(f"<{tag}>{html.escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"


def _paragraph(text: str) -> str:
    return f"<p>{html.escape(text)}</p>"
