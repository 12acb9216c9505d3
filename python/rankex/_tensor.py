"""Values, and their way to and from NumPy."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rankex import _core

_DTYPES = {"double": "float64", "float": "float32", "bfloat16": "uint16", "int8": "int8"}


class Layout(NamedTuple):
    """What a type such as tensor<float>(k{},x[3]) says about its cells."""

    cells: str
    shape: tuple[int, ...]
    is_dense: bool


@functools.lru_cache(maxsize=1024)
def layout(type_: str) -> Layout:
    cells = re.search(r"<\s*(\w+)\s*>", type_)
    if cells and cells[1] not in _DTYPES:
        raise _core.Error(f"there is no cell type {cells[1]}")
    sizes = sorted(re.findall(r"([\w@$]+)\s*\[\s*(\d+)\s*\]", type_))
    return Layout(
        cells[1] if cells else "double", tuple(int(size) for _, size in sizes), "{" not in type_
    )


def as_bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    """The array's own memory, or a copy if that is strided or out of line."""
    if not (array.flags.c_contiguous and array.flags.aligned):
        array = array.copy(order="C")
    return array.reshape(-1).view(np.uint8)


def to_cells(values: Any, type_: str, rows: tuple[int, ...] = ()) -> NDArray[np.uint8]:
    """The cells of a dense type, for one value or for `rows` of them."""
    cells, shape, _ = layout(type_)
    array = np.asarray(values)
    # Axes of size 1 change no order, but any other difference would scramble the cells.
    if array.shape != rows + shape and array.squeeze().shape != tuple(
        n for n in rows + shape if n != 1
    ):
        raise _core.Error(f"expected the shape {rows + shape} for {type_}, but found {array.shape}")
    if cells == "bfloat16":
        array = array.astype(np.float32).view(np.uint32) >> 16
    return as_bytes(array.astype(_DTYPES[cells], copy=False))


def to_json(value: Any) -> str:
    """JSON in which arrays are lists, and tensors have Vespa's form."""
    return json.dumps(
        value, default=lambda x: json.loads(x.to_json()) if isinstance(x, Tensor) else x.tolist()
    )


def to_value(value: Any, type_: str = "") -> _core.Value:
    if isinstance(value, Tensor):
        return value._value
    if isinstance(value, str):
        return _core.Value.parse(value, type_)
    if isinstance(value, Mapping) or (type_ and not layout(type_).is_dense):
        return _core.Value.parse(to_json(value), type_)
    array = np.asarray(value)
    if not type_ and array.ndim == 0:
        type_ = "double"
    elif not type_:
        cells = {"float32": "<float>", "int8": "<int8>"}.get(array.dtype.name, "")
        dimensions = ",".join(f"d{axis}[{size}]" for axis, size in enumerate(array.shape))
        type_ = f"tensor{cells}({dimensions})"
    return _core.Value.wrap(type_, to_cells(array, type_))


def from_value(value: _core.Value) -> float | Tensor:
    if value.type() == "double":
        return value.as_double()
    tensor = Tensor.__new__(Tensor)
    tensor._value = value
    return tensor


class Tensor:
    """An immutable tensor, from a literal, an array, or a dict in one of Vespa's JSON forms.

    An array is shared, not copied, if it has the type's cells. Without a type its dimensions are
    d0, d1 and so on.
    """

    def __init__(self, value: Any, type: str = "") -> None:
        self._value = to_value(value, type)

    @property
    def type(self) -> str:
        return self._value.type()

    def _subspaces(self) -> NDArray[Any]:
        cells, shape, _ = layout(self.type)
        array: NDArray[Any] = self._value.cells().view(_DTYPES[cells]).reshape(-1, *shape)
        return (array.astype(np.uint32) << 16).view(np.float32) if cells == "bfloat16" else array

    def numpy(self) -> NDArray[Any]:
        """A read-only view of a dense tensor, with its dimensions in the order of their names."""
        if not layout(self.type).is_dense:
            raise _core.Error(f"{self.type} has labels; use to_dict()")
        return self._subspaces().reshape(layout(self.type).shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def to_dict(self) -> dict[Any, Any]:
        """The number or array under each label, or under each tuple of them."""
        labels = (self._value.labels(i) for i in range(self._value.subspace_count()))
        return {
            key[0] if len(key) == 1 else tuple(key): cells if cells.ndim else float(cells)
            for key, cells in zip(labels, self._subspaces(), strict=True)
        }

    def to_json(self) -> str:
        return self._value.to_json()

    def difference(self, expected: Any, tolerance: float = 1e-6) -> str:
        """The cells that are not as expected; empty if there are none."""
        return self._value.difference(
            expected if isinstance(expected, str) else to_json(expected), tolerance
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tensor) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __str__(self) -> str:
        return self._value.to_string()

    def __repr__(self) -> str:
        return f"Tensor({str(self)!r})"


def evaluate(
    expression: str, inputs: Mapping[str, Any] | None = None, /, **named: Any
) -> float | Tensor:
    """The value of an expression, given a number, an array, a literal or a Tensor for each name."""
    values = {name: to_value(value) for name, value in {**(inputs or {}), **named}.items()}
    return from_value(_core.evaluate(expression, values))
