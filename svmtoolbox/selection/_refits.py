"""Many refits of one machine: running them, and reporting any that stopped short."""

from collections.abc import Callable, Iterable
from typing import Any

from ..common import ConvergenceWarning, Progress, parallel_map, warn
from ..fitting import outer_threads, recipe_of, runs_users_code
from ..trainers import REMEDIES


def each_refit(
    refit: Callable[[Any], Any], jobs: Any, machine: Any, rows: int, title: str, unit: str
) -> list[Any]:
    """[refit(job) for job in jobs], with a progress bar, and in parallel where that is safe."""

    def work(job: Any) -> Any:
        result = refit(job)
        progress.advance()
        return result

    recipe = recipe_of(machine)
    threads = 1 if runs_users_code(machine) else outer_threads(recipe, rows)
    with Progress(title, unit, len(jobs), recipe.trainer.progress) as progress:
        return parallel_map(work, jobs, threads)


def worst_status(statuses: Iterable[str]) -> str:
    return next((status for status in statuses if status != "converged"), "converged")


def warn_unless_converged(status: str, what: str) -> None:
    if status != "converged":
        remedy = REMEDIES[status].partition(" With warm_start")[0]
        warn(f"Training stopped short ({status}) {what}. {remedy}", ConvergenceWarning)
