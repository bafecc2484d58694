"""Fit time, prediction time and peak memory, beside LIBSVM and oneDAL.

    python examples/benchmarks/run.py [DATA] [--cases FILE] [--only NAME ...] [--with LIBRARY ...]

DATA holds NAME.svm.gz for each case. The cases are those of DATA/../reference/benchmarks.json,
unless --cases names another file, such as further.json beside this script. With no DATA they are
those of generated.json. Run nothing else meanwhile.
"""

import argparse
import json
import os
import platform
from importlib import metadata
from pathlib import Path

import numpy as np
from cases import TRAINERS, load, read_cases
from measure import measure
from referee import judge

import svmtoolbox as st

PEERS = "libsvm", "onedal"
UNCONVERGED = 0.1  # a violation; the mean for fitting leaves out a run with a larger one
SHOWN = "case library fit predict one_row memory objective violation support correct passes"
LEGEND = """
Times are in seconds. Memory is the whole process's peak in MiB. `passes` is the fit time over the
time for f on the training rows, which is one pass of n x |SV| kernel values in float64.
"""


def describe_machine():
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    name = next((line.split(": ")[1] for line in lines if "model name" in line), platform.machine())
    wide = ", AVX-512" if any("avx512f" in line for line in lines) else ""
    wanted = {"svmtoolbox", "numpy", "numba", "scikit-learn", "scikit-learn-intelex"}
    found = {each.name.replace("_", "-"): each.version for each in metadata.distributions()}
    versions = ", ".join(f"{key} {found[key]}" for key in sorted(wanted & set(found)))
    return f"{name}{wide}, {os.cpu_count()} cores; Python {platform.python_version()}, {versions}"


def best_form(case, problem, library, limit):
    """A peer gets sparse data both as CSR and as dense, and keeps its better times."""
    if library in TRAINERS or not case.get("sparse"):
        return measure(case, problem, library, False, limit)
    narrow = problem.X.shape[1] <= 1000 and library == "onedal"
    first = measure(case, problem, library, narrow, limit)
    second = measure(case, problem, library, not narrow, 6 + first["fit"] if first else limit)
    both = sorted(filter(None, [first, second]), key=lambda result: result["fit"])
    if not both:
        return None
    return both[0] | {key: min(each[key] for each in both) for key in ("predict", "one row")}


def run(case, folder, libraries, limit):
    problem = load(case, folder)
    for library in libraries:
        row = best_form(case, problem, library, limit)
        if row is None:
            print(f"{case['name']}: {library} failed, or took over {limit} s", flush=True)
            continue
        if (beta := row.pop("beta")) is not None:
            figures = judge(case, problem.X, problem.y, problem.weights, beta)
            row["objective"], row["violation"] = map(float, figures)
        row["passes"] = row["fit"] / row.pop("one pass", np.nan)
        row |= {"case": case["name"], "library": library, "rows": len(problem.y)}
        print(f"{case['name']}: {library} fits in {row['fit']:.3g} s", flush=True)
        yield row


def report(rows, least_rows):
    names = [name.replace("_", " ") for name in SHOWN.split()]
    for start in range(0, len(rows), 30):
        some = rows[start : start + 30]
        print(f"\n{st.Table({name: [row.get(name, np.nan) for row in some] for name in names})}")
    print(LEGEND)
    ours = {row["case"]: row for row in rows if row["library"] == "svmtoolbox"}
    for library in dict.fromkeys(row["library"] for row in rows if row["library"] != "svmtoolbox"):
        own = [row for row in rows if row["library"] == library and row["case"] in ours]
        larger = np.array([row["rows"] >= least_rows for row in own])
        is_converged = np.array([row.get("violation", 0) <= UNCONVERGED for row in own])
        for row in np.array(own)[~is_converged]:
            print(f"{library} did not converge on {row['case']}, so its fit is not in the mean")
        for key in "fit", "predict", "one row":
            ratios = np.array([row[key] / ours[row["case"]][key] for row in own])
            each = ", ".join(f"{row['case']} {ratio:.2f}" for row, ratio in zip(own, ratios))
            counted = larger & (is_converged if key == "fit" else True)
            mean = np.exp(np.log(ratios[counted]).mean()) if counted.any() else np.nan
            print(f"{library} / svmtoolbox, {key}: {mean:.2f} on the larger cases ({each})")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="?", help="the folder of data files")
    parser.add_argument("--cases", type=Path, help="a JSON file of cases")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="the cases to run")
    parser.add_argument("--with", nargs="*", dest="others", choices=[*PEERS, "one-thread", "smo"])
    parser.add_argument("--limit", type=float, default=300, help="the most seconds for one fit")
    parser.add_argument("--mean-from", type=int, default=4000, help="the fewest rows in a mean")
    parser.add_argument("--save", type=Path, help="a JSON file for the results")
    options = parser.parse_args()
    listed = read_cases(options.data, options.cases)
    chosen = [case for case in listed if case["name"] in (options.only or [case["name"]])]
    if unknown := set(options.only or ()) - {case["name"] for case in chosen}:
        parser.error(f"there is no case {unknown.pop()!r}")

    print(describe_machine())
    rows = []
    for case in chosen:
        others = case.get("with", PEERS) if options.others is None else options.others
        rows += run(case, options.data, ["svmtoolbox", *others], options.limit)
    report(rows, options.mean_from)
    if options.save:
        options.save.write_text(json.dumps(rows, indent=1))


if __name__ == "__main__":
    main()
