"""The calls that most users begin with. What they compile goes into the wheel."""

from scipy import sparse

import svmtoolbox as st


def main() -> None:
    for rows in 100, 1000, 10_000:  # each size has its own way through the solver
        X, y = st.datasets.moons(rows)
        st.SupportVectorMachine(probability=True).fit(X, y).predict_proba(X)
        st.SupportVectorMachine(probability=True).fit(X, y + (X[:, 0] > 1)).predict_proba(X)
        st.SupportVectorMachine(kernel=st.Linear()).fit(X, y).predict(X)
        st.SupportVectorRegression().fit(X, X[:, 0] ** 2).predict(X)
    words = sparse.eye_array(2000, format="csr") + sparse.eye_array(2000, k=1)
    for kernel in st.RBF(), st.Linear():
        st.SupportVectorMachine(kernel=kernel).fit(words, y[::5]).predict(words)
    X, y = st.datasets.moons(300, noise=0.25)
    svm = st.AdaptiveSearch(st.SupportVectorMachine()).fit(X, y).best_machine
    st.compare_trainers(svm, X, y)
    st.SpanRule().estimate(svm)
    st.explain(svm, X[:2])


if __name__ == "__main__":
    main()
