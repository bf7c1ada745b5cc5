"""Python source without its comments, docstrings and layout, so that two versions of a file can be compared."""

import ast
from collections.abc import Container


def whole(source: bytes) -> bytes:
    """Return a file's statements. A file that is not Python source, such as a compiled module, stays as it is."""
    try:
        return _spelt(ast.parse(source)).encode()
    except (SyntaxError, ValueError):
        return source


def without_unused(source: bytes, classes: Container[str]) -> bytes:
    """Return a file's statements, without those imports and those of `classes` that the other statements never name."""
    try:
        statements = ast.parse(source).body
    except (SyntaxError, ValueError):
        return source
    spare = [each for each in statements if isinstance(each, ast.ClassDef) and each.name in classes]
    while True:
        kept = [each for each in statements if each not in spare and not _is_docstring(each)]
        used = {node.id for each in kept for node in ast.walk(each) if isinstance(node, ast.Name)}
        if not any(each.name in used for each in spare):
            break
        spare = [each for each in spare if each.name not in used]
    for each in kept:
        if isinstance(each, ast.Import | ast.ImportFrom):
            each.names = [alias for alias in each.names if _bound(alias) in {*used, "*"}]
    return _spelt([each for each in kept if getattr(each, "names", None) != []]).encode()


def _bound(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _spelt(node: object) -> str:
    """Unlike `ast.dump`, this leaves out empty fields, which differ between versions of Python."""
    if isinstance(node, list):
        return f"[{','.join(_spelt(each) for each in node if not _is_docstring(each))}]"
    if isinstance(node, ast.AST):
        fields = (
            f"{name}={_spelt(value)}" for name, value in ast.iter_fields(node) if value not in (None, [])
        )
        return f"{type(node).__name__}({','.join(fields)})"
    return repr(node)
