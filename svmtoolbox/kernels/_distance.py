"""What the kernels that fall with the distance between two rows share."""

import copy
from typing import Any

import numpy as np

from .._support import Array, check_number
from ._base import Kernel, Term
from .engine import Form, KernelTraits, TrainingRows


def check_width(name: str, value: Any) -> None:
    if value is None:
        return
    widths = np.asarray(value, dtype=object)
    if widths.ndim > 1 or widths.size == 0:
        raise ValueError(f"{name} must be one number, or one per feature.")
    ignorable = "[" if name == "gamma" else "]"  # gamma 0 or sigma inf switches a feature off
    for each in widths.flat:
        check_number(name, each, closed=ignorable if widths.ndim else "")


def check_width_count(kernel: Kernel, widths: Any, rows: TrainingRows) -> None:
    if np.ndim(widths) and len(widths) != rows.shape[1]:
        raise ValueError(
            f"{type(kernel).__name__} has {len(widths)} widths, but X has {rows.shape[1]} "
            "features. Give one width, or one per feature."
        )


class DistanceKernel(Kernel):
    """exp(-sum_k gamma_k |u_k - v_k|^order).

    By default the sum is 1 from a typical row to the mean of the rows.
    """

    _order: int
    gamma: Any

    @property
    def _gamma(self) -> Any:
        return self.gamma

    @property
    def traits(self) -> KernelTraits:
        gamma = self._gamma
        return KernelTraits(
            is_definite=True,
            is_similarity=True,
            is_thread_safe=True,
            rows="numbers",
            width=None if np.asarray(gamma).ndim else "gamma",
            has_open_width=gamma is None,
            allows_scaling=gamma is None,
            gamma=gamma,
        )

    def set_defaults(self, rows: TrainingRows) -> None:
        self.check_parameters()
        if self._gamma is None:
            spread = float(np.sum(rows.variances ** (self._order / 2)))
            self.set_params(gamma=1 / spread if spread > 1e-300 else 1.0)
        check_width_count(self, self._gamma, rows)

    def in_raw_units(self, scaling: Any) -> Kernel:
        if scaling.divisors is None:
            return super().in_raw_units(scaling)
        return copy.copy(self).set_params(gamma=self._gamma / scaling.divisors**self._order)

    def by_feature(self, U: Array, V: Array) -> list[Term] | None:
        return [(1.0, "exp", -np.asarray(self._gamma, float) * np.abs(U - V) ** self._order)]

    def compiled_form(self) -> Form:
        return Form.exponential(self._gamma, self._order)
