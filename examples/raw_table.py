"""How do I get from a raw table to a tuned, assessed, explained and saved machine?

    python examples/raw_table.py [penguins.csv]

The file is that of the Palmer penguins (Gorman; Horst, Hill and Gorman), with text columns and
gaps. Without it, a made-up table of the same form is used. It needs pandas. It writes a file
penguins.npz.
"""

import sys

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt

import svmtoolbox as st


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
criterion = st.CrossValidation(folds=2, loss="log_loss")
search = st.AdaptiveSearch(st.SupportVectorMachine(probability=True), criterion=criterion)
found = st.assess(search, table, species, groups=penguins["year"], folds=3)
search.fit(table, species, groups=penguins["year"])
why = st.explain(search, table)
print(search, search.best_machine.preparation, found, found.worst_rows(3), why, sep="\n\n")
search.best_machine.strip().save("penguins.npz")
print(st.load("penguins.npz").predict(table.head()))
found.plot()
why.plot()
plt.show()
