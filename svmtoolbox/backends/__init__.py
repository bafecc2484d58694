"""Where a fit's heavy work can be sent: an array library's device, or a Dask cluster."""

from ._array_backend import ArrayBackend
from ._dask_backend import DaskBackend
