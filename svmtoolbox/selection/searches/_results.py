"""What a search has found."""

from dataclasses import dataclass
from typing import Any

from ..._support import Array, Table
from ...fitting import Data, KeptGrams
from ...machines import fitted_copy
from ...pickles import Storable


@dataclass(eq=False)
class SearchResults(Storable):
    """What a search has found.

    Attributes
    ----------
    table, errors
        Every point, and their errors alone.
    params, error, place
        The best point, its error, and its index in `errors`.
    best, data
        The best machine, and the rows to fit it on when it is first asked for.
    axes
        Each parameter's values, if the points form a grid.
    settings
        A copy of the search with the parameters that it had then.
    loss
        The name of the criterion's loss, unless that is the machine's default or has none.
    """

    table: Table
    errors: Array
    params: dict[str, Any]
    error: float
    place: tuple[int, ...]
    best: Any
    data: Data
    seconds: float
    axes: dict[str, list[Any]]
    settings: Any = None
    loss: str | None = None

    def best_machine(self, kept: KeptGrams | None = None) -> Any:
        if not self.best.__sklearn_is_fitted__():
            self.best = fitted_copy(self.best, self.data, kept)
        return self.best
