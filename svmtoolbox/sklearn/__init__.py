"""scikit-learn's five kernel SVMs, with their arguments, attributes and conventions.

Change ``from sklearn.svm import SVC`` to ``from svmtoolbox.sklearn import SVC``. A fitted
estimator's `machine_` is the toolbox's machine, with its alpha, I and J, and its plots.

scikit-learn's documentation describes the arguments. Here `shrinking` and `random_state` have no
effect, and `cache_size` counts only above 1,024 MB. The manual lists the other differences.

Examples
--------
>>> from svmtoolbox.sklearn import SVC
>>> svc = SVC(kernel="linear").fit([[0], [1], [3], [4]], [0, 0, 1, 1])
>>> svc.dual_coef_, svc.machine_.I
(array([[-0.5,  0.5]]), array([1, 2]))
"""

from .._support import optional

optional("sklearn", "sklearn")

from ._classifiers import SVC, NuSVC  # noqa: E402
from ._one_class import OneClassSVM  # noqa: E402
from ._regression import SVR, NuSVR  # noqa: E402

__all__ = ["SVC", "SVR", "NuSVC", "NuSVR", "OneClassSVM"]
