"""A fitted search, as a saved machine's file holds it beside the best machine."""

import copy
from typing import Any

import numpy as np

from ..._support import Parameterised, Table
from ...machines import Machine
from ._results import SearchResults


class SavedSearch(Parameterised):
    """The search's parameters now and at `fit`, and its `SearchResults` as plain values."""

    def __init__(
        self, search: Any, settings: Any, table: dict[str, Any], best: dict[str, Any]
    ) -> None:
        self.search = search
        self.settings = settings
        self.table = table
        self.best = best

    @classmethod
    def of(cls, search: Any, found: SearchResults) -> "SavedSearch":
        table = {name: found.table[name].tolist() for name in found.table.columns}
        best = {
            name: getattr(found, name) for name in ("params", "place", "seconds", "axes", "loss")
        }
        return cls(search, found.settings, table, best)

    def around(self, machine: Machine, archive: Any) -> Any:
        """The fitted search, given its best machine."""
        table, shape = Table(self.table), tuple(map(len, self.best["axes"].values()))
        errors = np.array(table["error"], float).reshape(shape or -1)
        found = SearchResults(
            table=table,
            errors=errors,
            error=float(errors[self.best["place"]]),
            best=machine,
            data=machine.model_.data.as_read,
            settings=self.settings,
            **self.best,
        )
        if type(self.search) is not type(self.settings) or np.isnan(found.error):
            raise ValueError("the search does not agree with its results")
        search = copy.copy(self.search)
        search._results = found  # noqa: SLF001
        return search
