"""Rewrite every generated part of the manual."""

from tools.manual.pages import current_pages

for path, text in current_pages().items():
    path.write_text(text, encoding="utf-8")
