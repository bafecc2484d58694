"""With CuPy, a tile is computed and summed in one loop, and never reaches the GPU's memory."""

from functools import cache
from importlib import resources
from typing import Any

import numpy as np

from ..common import Array
from ._array_engine import ArrayEngine
from ._shard import Arrays

_SIDE = 16  # threads along each side of a block, as in the source
_MOST_OUTPUTS = 8  # each takes a pass of its own, so for more it is quicker to store the tile
_MOST_TERMS = 2**35  # in a launch, which Ctrl-C waits for


@cache
def _compiled(metric: int, link: int, degree: int, features: int, float32: bool) -> Any:
    """The loop for one formula. CuPy keeps it on disk."""
    import cupy

    constants = {"METRIC": metric, "LINK": link, "DEGREE": degree, "FEATURES": features}
    constants |= {"IS_FLOAT32": int(float32)}
    source = resources.files(__package__).joinpath("_tile_sums.cu").read_text("ascii")
    return cupy.RawKernel(source, "tile_sums", tuple(f"-D{k}={v}" for k, v in constants.items()))


class CudaArrays(Arrays):
    def current(self) -> Any:
        import cupy

        return cupy.cuda.Device(self.device.id)

    def fetch(self, values: Any) -> Array:
        return np.asarray(values.get())


class CudaEngine(ArrayEngine):
    """Fuses a kernel that is one formula. It uses no matrix unit, and so no TF32."""

    @staticmethod
    def arrays(xp: Any, device: Any) -> Arrays:
        import cupy

        return CudaArrays(xp, cupy.cuda.Device(getattr(device, "id", device)))

    def _fuses(self, outputs: int) -> bool:
        return self._form.formula is not None and outputs <= _MOST_OUTPUTS

    def _tile_shape(self, cols: int, outputs: int) -> tuple[int, int]:
        if not self._fuses(outputs):
            return super()._tile_shape(cols, outputs)
        lines = max(int(self._memory / 8 / (3 * self._form.width + 3 * outputs)), 2)
        width = min(cols, lines // 2, 2**15)
        terms = width * (self._form.width + 8)
        return min(lines - width, max(_MOST_TERMS // terms, 2**14)), width

    def _tile_sums(self, U: Any, V: Any, factors: Any, float32: bool) -> Any:
        import cupy

        form, real = self._form, np.float32 if float32 else np.float64
        if form.formula is None or not self._fuses(len(factors)):
            return super()._tile_sums(U, V, factors, float32)
        metric, link, scale, shift, degree = form.formula
        V = form.facing(self._arrays.xp, V)
        if float32 and form.centre is not None:
            centre = self._arrays.send(form.centre)
            U, V = U - centre, V - centre
        U, V, factors = (cupy.ascontiguousarray(each, real) for each in (U, V, factors))
        loop = _compiled(metric, link, degree, form.width, float32)
        sums = cupy.empty((len(factors), len(U)))
        blocks = -(-len(U) // (_SIDE * (8 if float32 else 4)))
        for own, out in zip(factors, sums):
            operands = U, np.int64(len(U)), V, np.int64(len(V)), own, real(scale), real(shift)
            loop((blocks,), (_SIDE, _SIDE), (*operands, out))
        cupy.cuda.get_current_stream().synchronize()
        return sums.T
