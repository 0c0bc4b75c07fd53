"""Notebooks and documentation tools evaluate the annotations of every public name."""

import inspect

import pytest

import leafdx


@pytest.mark.parametrize("name", [name for name in leafdx.__all__ if not name.endswith("Error")])
def test_signature_can_be_inspected(name):
    assert isinstance(inspect.signature(getattr(leafdx, name)), inspect.Signature)
