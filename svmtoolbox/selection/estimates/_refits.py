"""Many refits of one machine: running them, and reporting any that stopped short."""

from collections.abc import Callable
from typing import Any

from ..._support import Progress
from ...fitting import counted_map, outer_threads
from ...machines import Machine, runs_users_code


def each_refit(
    refit: Callable[[Any], Any], jobs: Any, machine: Machine, rows: int, title: str, unit: str
) -> list[Any]:
    """[refit(job) for job in jobs], with a progress bar, and in parallel where that is safe."""
    settings = machine.fit_settings()
    threads = 1 if runs_users_code(machine) else outer_threads(settings, rows)
    return counted_map(
        refit, jobs, threads, Progress(title, unit, len(jobs), settings.trainer.progress)
    )
