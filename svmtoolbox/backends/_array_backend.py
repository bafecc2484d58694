"""The backend for an array library, such as CuPy or PyTorch on a GPU."""

from importlib import import_module
from typing import Any

import numpy as np

from .._support import Array, optional
from ..gram import Arrays, Backend, Engine, FeatureSpace
from ._array_engine import ArrayEngine


class _CupyArrays(Arrays):
    """CuPy computes on whichever device is current, wherever the arrays are."""

    def current(self) -> Any:
        return import_module("cupy").cuda.Device(self.device.id)

    def fetch(self, values: Any) -> Array:
        return np.asarray(values.get())


class _TorchArrays(Arrays):
    """PyTorch's DLPack serves only the current device, and up to 2.8 takes no `device`."""

    def fetch(self, values: Any) -> Array:
        return np.array(values.cpu().numpy())


class ArrayBackend(Backend):
    """Runs a fit's heavy work in an array library, such as CuPy or PyTorch on a GPU.

    Choose it for very many rows. The device holds the rows, updates the gradient, and finds the
    variables that are furthest from optimal. This process then optimises those. It works on dense
    rows, with `Linear`, `Polynomial`, `RBF`, `Laplacian` and `Sigmoid`, and their sums and
    products.

    Parameters
    ----------
    namespace
        ``cupy``, ``torch``, or any module that follows the Python array API.
    device
        One of that library's devices, such as "cuda:1" for PyTorch or 1 for CuPy. By default, the
        library's own default. It must support float64.

    Examples
    --------
    >>> import numpy
    >>> from svmtoolbox import ArrayBackend, Automatic, SupportVectorMachine, datasets
    >>> trainer = Automatic(backend=ArrayBackend(numpy))
    >>> SupportVectorMachine(trainer=trainer).fit(*datasets.moons(2000)).solution.converged
    True
    """

    def __init__(self, namespace: Any, device: Any = None) -> None:
        self.namespace, self.device = namespace, device
        self._name, xp = getattr(namespace, "__name__", repr(namespace)), namespace
        if self._name in ("cupy", "torch"):
            xp = optional(f"array_api_compat.{self._name}", "gpu")
        if not hasattr(xp, "__array_api_version__"):
            raise TypeError(
                "namespace must be a module that follows the array API, such as cupy or torch, "
                f"not {namespace!r}."
            )
        self._arrays = Arrays(xp, device)
        if self._name in ("cupy", "array_api_compat.cupy"):
            number = getattr(device, "id", device)
            self._arrays = _CupyArrays(xp, import_module("cupy").cuda.Device(number))
        elif self._name in ("torch", "array_api_compat.torch"):
            self._arrays = _TorchArrays(xp, device)
        try:
            probe = self._arrays.fetch(self._arrays.send(np.ones(1)))
        except (TypeError, ValueError, RuntimeError, AssertionError, BufferError) as error:
            raise ValueError(f"{self!r} could not place an array of float64: {error}") from error
        if probe.dtype != np.float64:
            raise ValueError(f"{self!r} rounds float64 to {probe.dtype}, too coarse to certify.")

    def __repr__(self) -> str:
        device = "" if self.device is None else f", device={self.device!r}"
        return f"ArrayBackend({self._name}{device})"

    def engine(self, space: FeatureSpace, memory: float) -> Engine:
        return ArrayEngine(self, space, self._arrays, memory)
