"""What a search has found."""

from dataclasses import dataclass
from typing import Any

from ..._support import Array, Table
from ...fitting import Data, Kept
from ...machines import fitted_copy
from ...pickles import Storable

#: Each loss that is 1 minus a score, and that score's name in `assess`.
_ONE_MINUS = {"error": "accuracy", "balanced_error": "balanced_accuracy"}
_ONE_MINUS |= {name: name for name in ("auc", "average_precision", "f1")}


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

    def as_score(self, errors: Any) -> tuple[str, Any]:
        """The name of the score that people know for the criterion, and some errors in its units.

        Where there is none, they stay an "error".
        """
        criterion = self.settings and (self.settings.criterion or self.settings.default_criterion())
        scoring, loss = getattr(criterion, "scoring", None), self.loss
        if scoring is not None and loss != "neg_mean_squared_error":  # the error is minus a score
            name = loss or "score"
            return (name[4:], errors) if name.startswith("neg_") else (name, -errors)
        if loss is None and getattr(criterion, "loss", False) is None:
            loss = self.best.fit_settings().task.default_loss(self.data)
        if loss in ("squared_error", "neg_mean_squared_error"):
            return "rmse", errors**0.5
        if loss in _ONE_MINUS:
            return _ONE_MINUS[loss], 1 - errors
        return {"absolute_error": "mae"}.get(loss or "", loss or "error"), errors

    def best_machine(self, kept: Kept | None = None) -> Any:
        if not self.best.__sklearn_is_fitted__():
            self.best = fitted_copy(self.best, self.data, kept)
        return self.best
