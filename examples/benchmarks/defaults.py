"""The answer that a user gets from a raw table and no arguments, beside scikit-learn's.

    python examples/benchmarks/defaults.py [NAME ...]

Each score is the mean over three held-out thirds: AUC for two classes, accuracy for more, and R^2.
"""

import argparse
import warnings

import numpy as np
from published_tables import LABELLED, NUMERIC, published
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_selector
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import SVC, SVR

import svmtoolbox as st

IDENTIFIERS = ["rownames", "ID"]  # dropped for scikit-learn, as a careful user would
NUMBERS = make_column_selector(dtype_include="number")
TEXT = make_column_selector(dtype_exclude="number")


def careful_pipeline(is_numeric):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    text = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    regression = TransformedTargetRegressor(SVR(), transformer=StandardScaler())
    columns = ColumnTransformer([("numbers", numbers, NUMBERS), ("text", text, TEXT)])
    return make_pipeline(columns, regression if is_numeric else SVC())


def boosting(is_numeric, X):
    """With its own handling of gaps and of categories, of which it takes up to 255."""
    codes = OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=np.nan, max_categories=254
    )
    kind = HistGradientBoostingRegressor if is_numeric else HistGradientBoostingClassifier
    return make_pipeline(
        ColumnTransformer([("text", codes, TEXT)], remainder="passthrough"),
        kind(categorical_features=list(range(len(TEXT(X)))) or None, random_state=0),
    )


def compare(name):
    (X, y), is_numeric = published(name), name in NUMERIC
    machine = st.SupportVectorRegression() if is_numeric else st.SupportVectorMachine()
    measure = "r2" if is_numeric else "roc_auc" if len(np.unique(y)) == 2 else "accuracy"
    clean = X.drop(columns=IDENTIFIERS, errors="ignore")
    entrants = {
        "defaults": (machine, X),
        "pipeline": (careful_pipeline(is_numeric), clean),
        "search": (st.AdaptiveSearch(machine), X),
        "boosting": (boosting(is_numeric, clean), clean),
    }
    splitter = (KFold if is_numeric else StratifiedKFold)(3, shuffle=True, random_state=0)
    row = {"table": name, "rows": len(y), "columns": X.shape[1], "measure": measure}
    for entrant, (model, table) in entrants.items():
        scores = [
            get_scorer(measure)(model.fit(table.iloc[train], y[train]), table.iloc[test], y[test])
            for train, test in splitter.split(X, y)
        ]
        row[entrant] = round(float(np.mean(scores)), 3)
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(LABELLED | NUMERIC))
    warnings.filterwarnings("ignore", "Column .* has categories|X has gaps")  # in held-out rows
    rows = [compare(name) for name in parser.parse_args().names]
    table = st.Table({name: [row[name] for row in rows] for name in rows[0]})
    print(table)
    print("Means:", ", ".join(f"{name} {table[name].mean():.3f}" for name in table.columns[4:]))
    for ours, theirs in ("defaults", "pipeline"), ("search", "boosting"):
        lead = table[ours] - table[theirs]
        worst = f"{lead.min():+.3f} at worst ({table['table'][lead.argmin()]})"
        print(f"{ours} less {theirs}: {lead.mean():+.3f} on average, and {worst}")


if __name__ == "__main__":
    main()
