"""A pytest plugin that puts the toolbox's five estimators in the place of scikit-learn's."""

import sklearn.svm

import svmtoolbox.sklearn

for name in svmtoolbox.sklearn.__all__:
    setattr(sklearn.svm, name, getattr(svmtoolbox.sklearn, name))
