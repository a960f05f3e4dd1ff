"""Takes the arrays out of MANO's pickle without running anything that it names.

Every name in the pickle, NumPy's included, resolves to an inert stand-in that only records what it is
given. The arrays are then built from those records.
"""

import pickle
from typing import Any, BinaryIO

import numpy as np
from scipy.sparse import csc_array

_MAX_SPARSE_CELLS = 1 << 20


class _Record:
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Array(_Record):
    def array(self) -> np.ndarray:
        _, shape, dtype, is_fortran, raw = self.state
        return _from_bytes(raw, dtype, shape, "F" if is_fortran else "C")


class _BufferArray(_Record):
    def array(self) -> np.ndarray:
        return _from_bytes(*self.arguments)


class _Chumpy(_Record):
    def array(self) -> np.ndarray:
        return self.state["x"].array()


class _Selection(_Record):
    def array(self) -> np.ndarray:
        selected = self.state["a"].array().ravel()[self.state["idxs"].array()]
        return selected.reshape(self.state["preferred_shape"])


class _Sparse(_Record):
    def array(self) -> np.ndarray:
        rows, columns = self.state.get("_shape") or self.state["shape"]
        if int(rows) * int(columns) > _MAX_SPARSE_CELLS:
            raise ValueError(f"a sparse matrix declares {rows} x {columns} cells")
        parts = tuple(self.state[name].array() for name in ("data", "indices", "indptr"))
        matrix = csc_array(parts, shape=(rows, columns))
        matrix.check_format(full_check=True)
        return matrix.toarray()


def _from_bytes(raw: str | bytes | _Record, dtype: _Record, shape: tuple[int, ...], order: Any) -> np.ndarray:
    if isinstance(raw, _Record):  # how Python 3 writes bytes under protocol 2: encode(text, "latin1")
        raw = raw.arguments[0]
    element = np.dtype(str(dtype.arguments[0])).newbyteorder(dtype.state[1])
    buffer = raw.encode("latin1") if isinstance(raw, str) else raw
    return np.frombuffer(buffer, element).reshape(shape, order=order)


_STAND_INS = {
    "__builtin__.set": _Record,
    "_codecs.encode": _Record,
    "builtins.set": _Record,
    "chumpy.ch.Ch": _Chumpy,
    "chumpy.reordering.Select": _Selection,
    "numpy._core.multiarray._reconstruct": _Array,
    "numpy._core.numeric._frombuffer": _BufferArray,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy.core.numeric._frombuffer": _BufferArray,
    "numpy.dtype": _Record,
    "numpy.ndarray": _Record,
    "scipy.sparse._csc.csc_array": _Sparse,
    "scipy.sparse._csc.csc_matrix": _Sparse,
    "scipy.sparse.csc.csc_matrix": _Sparse,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        if f"{module}.{name}" not in _STAND_INS:
            raise pickle.UnpicklingError(f"it refers to {module}.{name}, which no MANO file needs")
        # A fresh subclass, so that a pickle which sets attributes on the class affects nothing else.
        return type(name, (_STAND_INS[f"{module}.{name}"],), {})


def read_pickled_arrays(file: BinaryIO, names: tuple[str, ...]) -> dict[str, np.ndarray]:
    """Those of `names` that the pickled dictionary holds."""
    entries = _Unpickler(file, encoding="latin1").load()
    return {name: entries[name].array() for name in names if name in entries}
