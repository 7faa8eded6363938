"""Setting a camera's features and reading them back. No node is kept: using one after its camera closes is a crash."""

import difflib
import math
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from genicam import genapi, gentl

from acquisition.errors import AcquisitionError
from acquisition.source import Feature

DRIVER_ERRORS = (gentl.GenericException, genapi.GenericException)

# Cameras round times and gains to their own steps.
ROUNDING_SHARE = 0.02
LONGEST_COMMAND_S = 3.0

_KINDS: dict[type, tuple[tuple[type, ...], str]] = {
    genapi.IBoolean: ((bool,), "true or false"),
    genapi.IInteger: ((int,), "a whole number"),
    genapi.IFloat: ((int, float), "a number"),
    genapi.IEnumeration: ((str,), "a name in quotes"),
    genapi.IString: ((str,), "text in quotes"),
}


class LockedError(AcquisitionError):
    """The feature cannot be set as things stand, which may be because the camera is streaming."""


@contextmanager
def driver_errors(doing: str) -> Iterator[None]:
    """Turn the libraries' errors into ours, on one line and without their C++ source locations."""
    try:
        yield
    except DRIVER_ERRORS as error:
        cause = re.split(r" : \w+ thrown", " ".join(str(error).split()))[0]
        raise AcquisitionError(f"{doing}: {cause}") from error


def read(nodes: Any, name: str) -> Any:
    """Return a feature's value from the camera itself, not from the cache."""
    with driver_errors(f"{name} cannot be read"):
        return _node(nodes, name).get_value(False, True)


def apply(nodes: Any, features: Sequence[Feature]) -> list[Feature]:
    """Set features in order, and return the list that undoes that. If one is refused, those before it are undone."""
    undo: list[Feature] = []
    try:
        for name, value in features:
            with driver_errors(f"{name} cannot be set to {value!r}"):
                _set(nodes, name, value, undo)
    except AcquisitionError:
        for feature in undo:
            with suppress(AcquisitionError, *DRIVER_ERRORS):
                _set(nodes, *feature, [])
        raise
    return undo


def _node(nodes: Any, name: str) -> Any:
    try:
        return nodes.get_node(name)
    except (genapi.LogicalErrorException, AttributeError):
        near = difflib.get_close_matches(name, [each.node.name for each in nodes.nodes], n=1)
        raise AcquisitionError(f"it has no feature {name}" + (f"; did you mean {near[0]}?" if near else "")) from None


def _set(nodes: Any, name: str, value: Any, undo: list[Feature]) -> None:
    node = _node(nodes, name)
    if isinstance(node, genapi.ICommand):
        _execute(node, name, value)
        return
    if isinstance(node, genapi.IInteger) and isinstance(value, float) and value.is_integer():
        value = int(value)
    _check(node, name, value)
    readable = genapi.is_readable(node)
    before = read(nodes, name) if readable else None
    if before == value:
        return
    if not genapi.is_writable(node):
        raise LockedError(f"{name} cannot be set; it is read-only, or needs another feature set before it")
    node.value = float(value) if isinstance(node, genapi.IFloat) else value
    if before is not None:
        undo.insert(0, (name, before))
        if not _agrees(node, value, after := read(nodes, name)):
            raise AcquisitionError(f"{name} was set to {value!r} but reads back {after!r}; give a value that it keeps")


def _check(node: Any, name: str, value: Any) -> None:
    if type(node) not in _KINDS:
        raise AcquisitionError(f"{name} is not a feature that takes a value")
    types, wanted = _KINDS[type(node)]
    if isinstance(node, genapi.IEnumeration) and genapi.is_available(node) and value not in node.symbolics:
        raise AcquisitionError(f"{name} {value!r} is not offered; it has {', '.join(node.symbolics)}")
    if type(value) not in types:
        raise AcquisitionError(f"{name} takes {wanted}, not {value!r}")
    if int in types and genapi.is_writable(node) and not node.min <= value <= node.max:
        raise AcquisitionError(f"{name} is {value!r}, but must be from {node.min:g} to {node.max:g}")


def _agrees(node: Any, wanted: Any, found: Any) -> bool:
    if isinstance(node, genapi.IFloat):
        return math.isclose(wanted, found, rel_tol=ROUNDING_SHARE, abs_tol=node.inc if node.has_inc() else 1e-6)
    # A feature such as ExposureAuto does its work once and turns itself off.
    return bool(found == wanted or (wanted, found) == ("Once", "Off"))


def _execute(node: Any, name: str, value: Any) -> None:
    if value is not True:
        raise AcquisitionError(f'{name} is a command; write ["{name}", true] to run it')
    if not genapi.is_writable(node):
        raise LockedError(f"{name} cannot be run; it needs another feature set before it")
    node.execute()
    deadline_s = time.monotonic() + LONGEST_COMMAND_S
    while not node.is_done():
        if time.monotonic() > deadline_s:
            raise AcquisitionError(f"{name} did not finish in {LONGEST_COMMAND_S:g} s")
        time.sleep(0.01)
