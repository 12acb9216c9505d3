"""Trained models on NumPy arrays."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rankex import _core
from rankex._profile import to_limits
from rankex._tensor import as_bytes


class Port(NamedTuple):
    name: str
    dtype: str
    shape: list[int]
    """-1 for a batch axis, which takes any number of rows."""


def _to_array(values: ArrayLike) -> _core.Array:
    array = np.asarray(values)
    if array.dtype.kind in "OSU":
        strings = [
            text if isinstance(text, bytes) else str(text).encode()
            for text in array.reshape(-1).tolist()
        ]
        return _core.Array("string", array.shape, np.empty(0, np.uint8), strings)
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    return _core.Array(array.dtype.name, array.shape, as_bytes(array), [])


def _from_array(array: _core.Array) -> NDArray[Any]:
    if array.dtype == "string":
        return np.array(array.strings, str).reshape(array.shape)
    dtype = np.dtype("uint16" if array.dtype == "bfloat16" else array.dtype)
    numbers: NDArray[Any] = (
        array.data(math.prod(array.shape) * dtype.itemsize).view(dtype).reshape(array.shape)
    )
    return (
        (numbers.astype(np.uint32) << 16).view(np.float32) if array.dtype == "bfloat16" else numbers
    )


class Model:
    """A trained model of any format that rankex reads, imported and compiled."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        signature: str = "",
        outputs: Sequence[str] = (),
        shapes: Mapping[str, Sequence[int]] | None = None,
        threads: int = 1,
        tags: Sequence[str] = (),
        checkpoint: str | os.PathLike[str] = "",
        values: Mapping[str, ArrayLike] | None = None,
        max_iterations: int = 0,
        raw_margin: bool = False,
        absent_is_zero: bool = False,
        limits: Mapping[str, int] | None = None,
        max_model_bytes: int | None = None,
    ) -> None:
        """The options are those of `rankex run`."""
        options = _core.ModelOptions()
        options.signature = signature
        options.outputs = list(outputs)
        options.shapes = {name: list(shape) for name, shape in (shapes or {}).items()}
        options.threads = threads
        options.tags = list(tags)
        options.checkpoint = os.fspath(checkpoint)
        options.values = {
            name: np.asarray(value, float).ravel().tolist()
            for name, value in (values or {}).items()
        }
        options.max_iterations = max_iterations
        if max_model_bytes is not None:
            options.max_bytes = max_model_bytes
        options.raw_margin = raw_margin
        options.absent_is_zero = absent_is_zero
        options.limits = to_limits(limits)
        self._core = _core.Model.load(os.fspath(path), options)
        self.warnings = self._core.warnings()
        self.inputs = [Port(*port) for port in self._core.inputs()]
        self.outputs = [Port(*port) for port in self._core.outputs()]

    def run(
        self, inputs: Mapping[str, ArrayLike] | None = None, /, **named: ArrayLike
    ) -> dict[str, NDArray[Any]]:
        """A read-only array for each output."""
        arrays = {name: _to_array(values) for name, values in {**(inputs or {}), **named}.items()}
        return {name: _from_array(array) for name, array in self._core.run(arrays).items()}

    def write(self, folder: str | os.PathLike[str]) -> None:
        """Writes functions and constant files, as `rankex import` does."""
        self._core.write(os.fspath(folder))
