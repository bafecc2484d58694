"""A pytest plugin that puts the toolbox's five estimators in the place of scikit-learn's."""

import sklearn.svm

import svmtoolbox.sklearn


def pytest_configure():
    """Not on import: doctest collection imports this file, and other tests need the real LIBSVM."""
    for name in svmtoolbox.sklearn.__all__:
        setattr(sklearn.svm, name, getattr(svmtoolbox.sklearn, name))
