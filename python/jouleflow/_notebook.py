"""How a report or a comparison shows itself in a notebook."""

import html

PAGE_HEIGHT_PX = 720

# The classes keep MathJax from reading the dollar signs in a name.
_BOX = '<div class="tex2jax_ignore mathjax_ignore">{}</div>'


def _as_text(table: str) -> str:
    return f'<pre style="white-space: pre; overflow-x: auto">{html.escape(table)}</pre>'


def table_view(table: str) -> str:
    return _BOX.format(_as_text(table))


def page_view(page: str, table: str) -> str:
    """The page runs in a frame with no access to the notebook. Viewers that remove frames, such as
    GitHub's, still have the headline and the table."""
    headline, _, rest = table.partition("\n")
    return _BOX.format(
        f"<p><b>{html.escape(headline)}</b></p>"
        f'<iframe title="Jouleflow report" sandbox="allow-scripts" srcdoc="{html.escape(page)}" '
        f'style="width: 100%; height: {PAGE_HEIGHT_PX}px; border: 0; resize: vertical"></iframe>'
        f"<details><summary>As a table</summary>{_as_text(rest)}</details>"
    )
