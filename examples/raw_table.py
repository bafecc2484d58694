"""How do I get from a raw table to a model that I can ship?

    python examples/raw_table.py [penguins.csv]

The file is that of the Palmer penguins (Gorman; Horst, Hill and Gorman), with text columns and
gaps. Without it, a made-up table of the same form is used. It needs pandas and scikit-learn.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt
from sklearn.model_selection import cross_val_score

from svmtoolbox import AdaptiveSearch, CrossValidation, SupportVectorMachine, load


def made_up_penguins(count=300):
    random = np.random.default_rng(0)
    kind, is_male = random.integers(3, size=count), random.integers(2, size=count)
    means = np.array([[38, 18, 3400], [47, 18, 3400], [46, 14.5, 4700]])[kind]
    sizes = means + np.outer(is_male, [3, 1.4, 650]) + random.normal(0, [2.5, 0.9, 320], (count, 3))
    table = pd.DataFrame(sizes, columns=["bill_length_mm", "bill_depth_mm", "body_mass_g"])
    table["sex"] = np.array(["female", "male"])[is_male]
    table = table.mask(random.random(table.shape) < 0.02)
    species = np.array(["Adelie", "Chinstrap", "Gentoo"])[kind]
    return table.assign(species=species, year=random.integers(2007, 2010, count))


files = [name for name in sys.argv[1:] if name.endswith(".csv")]
penguins = pd.read_csv(files[0]) if files else made_up_penguins()
table, species = penguins.drop(columns=["species", "year"]), penguins["species"]

# Each fold tests one year, since the model is meant for the years to come.
machine = SupportVectorMachine(probability=True)
search = AdaptiveSearch(machine, criterion=CrossValidation(folds=3, loss="log_loss"))
search.fit(table, species, groups=penguins["year"])
print(search.best_params, search.best_machine.preparation, sep="\n")
print("Accuracy, with the search inside each fold:", cross_val_score(search, table, species, cv=3))

with tempfile.TemporaryDirectory() as folder:
    search.best_machine.strip().save(Path(folder, "penguins.npz"))
    shipped = load(Path(folder, "penguins.npz"))
print(pd.DataFrame(shipped.predict_proba(table.head()), columns=shipped.classes_).round(3))

figure, (left, right) = plt.subplots(1, 2, figsize=(12, 4.8), layout="constrained")
search.plot(left)
search.best_machine.plot(right, features=["bill_length_mm", "bill_depth_mm"])
plt.show()
