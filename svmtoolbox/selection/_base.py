"""The base class of model selection."""

from .._support import Parameterised


class ModelSelection(Parameterised):
    """The base of every `ErrorEstimate`, of the searches and of `RegularisationPath`.

    Examples
    --------
    >>> from svmtoolbox import ModelSelection, SpanRule
    >>> isinstance(SpanRule(), ModelSelection)
    True
    """
