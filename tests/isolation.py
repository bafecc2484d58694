"""A pytest plugin: every test and doctest runs in an empty folder, and draws without a window."""

import os
import signal
from unittest import mock

import matplotlib
import pytest
from hypothesis import HealthCheck, settings
from matplotlib import pyplot

matplotlib.use("Agg")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts deaf to Ctrl-C
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # A Dask cluster leaves OMP_NUM_THREADS=1 behind, which later subprocesses would obey.
    with mock.patch.dict(os.environ):
        yield
    pyplot.close("all")
