"""Rewrites absolute paths relative to the inputs, so that a shared report exposes no directory above them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath

from leafdx.inputs.traversal import format_path

type _Parts = tuple[str, ...]
_SEPARATOR = r"[/\\]"


class RelativePaths:
    """Strips root directories from the absolute paths in any text.

    Each of ``inputs`` that is a directory is a root, and so is the parent of each that is a file; items
    that are not paths are ignored. Absolute ``names`` outside those roots add their common directory on
    each top-level directory. With several roots, each keeps the shortest suffix that identifies it.
    """

    def __init__(self, names: Iterable[str] = (), inputs: Iterable[object] = ()) -> None:
        directories = {
            path if path.is_dir() else path.parent
            for path in (Path(item) for item in inputs if isinstance(item, str | PurePath))
        }
        roots = _select_outermost({_split_path(format_path(path.absolute())) for path in directories})
        roots = _select_outermost(roots | _infer_roots(names, roots))
        self._prefixes = {root: _find_unique_suffix(root, roots) for root in roots}
        # Error messages may contain the resolved form of a directory that was given through a symlink.
        for path in directories:
            prefix = self._prefixes.get(_split_path(format_path(path.absolute())))
            if prefix is not None and len(resolved := _split_path(format_path(path.resolve()))) > 1:
                self._prefixes.setdefault(resolved, prefix)
        alternatives = "|".join(sorted(map(_build_pattern, self._prefixes), key=len, reverse=True))
        self._pattern = re.compile(
            rf"(?<![\w./\\])(?P<root>{alternatives})(?:(?P<separator>{_SEPARATOR})|(?![\w-]|\.\w))"
        )

    def relativize_text(self, text: str) -> str:
        """Return ``text`` without the roots. A root that stands alone becomes its directory name."""
        return self._pattern.sub(self._replace_root, text) if self._prefixes else text

    def shorten_path(self, path: str) -> str:
        """Return the last two components of the relative form of ``path``."""
        return "/".join(re.split(_SEPARATOR, self.relativize_text(path))[-2:])

    def _replace_root(self, match: re.Match[str]) -> str:
        root = _split_path(match["root"])
        prefix = self._prefixes.get(root, "")
        if match["separator"]:
            return prefix and prefix + match["separator"]
        return prefix or root[-1]


def _split_path(text: str) -> _Parts:
    """Return the components of an absolute POSIX or Windows path, or () for any other text."""
    path = PurePosixPath(text) if text.startswith("/") else PureWindowsPath(text)
    return path.parts if path.is_absolute() else ()


def _build_pattern(root: _Parts) -> str:
    return _SEPARATOR.join(map(re.escape, re.split(_SEPARATOR, "/".join([root[0][:-1], *root[1:]]))))


def _has_ancestor(parts: _Parts, roots: set[_Parts]) -> bool:
    return any(parts[:length] in roots for length in range(2, len(parts)))


def _select_outermost(roots: set[_Parts]) -> set[_Parts]:
    """Drop nested roots and filesystem anchors, which have no directory to hide."""
    return {root for root in roots if len(root) > 1 and not _has_ancestor(root, roots)}


def _infer_roots(names: Iterable[str], roots: set[_Parts]) -> set[_Parts]:
    """Return the common directories of the absolute ``names`` that no member of ``roots`` contains."""
    directories = defaultdict[_Parts, set[_Parts]](set)
    for parts in map(_split_path, names):
        if parts and parts not in roots and not _has_ancestor(parts, roots):
            directories[parts[:2]].add(parts[:-1])
    return {
        tuple(level[0] for level in takewhile(lambda level: len(set(level)) == 1, zip(*group, strict=False)))
        for group in directories.values()
    }


def _find_unique_suffix(root: _Parts, roots: set[_Parts]) -> str:
    """Return the fewest trailing components that distinguish ``root``; "" if it is the only root."""
    others, length = roots - {root}, 0
    while others and length < len(root) - 1:
        length += 1
        others = {other for other in others if other[-length:] == root[-length:]}
    return "/".join(root[len(root) - length :])
