"""Record what the installed release offers and stores: ``python tests/releases/record.py``.

Run it once for each release, in an environment where that release is installed. It writes
VERSION.zip beside this file, and test_releases.py holds every later commit to that.
"""

import json
import pickle
import tempfile
import warnings
import zipfile
from pathlib import Path

import names
import stored

import svmtoolbox as st

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    record = Path(__file__).with_name(f"{st.__version__}.zip")
    with zipfile.ZipFile(record, "x", zipfile.ZIP_DEFLATED) as file:
        file.writestr("names.json", json.dumps(names.descriptions(), indent=1))
        for name, thing in stored.objects().items():
            file.writestr(f"{name}.pickle", data := pickle.dumps(thing))
            file.writestr(f"{name}.pickle.json", json.dumps(stored.seen(pickle.loads(data))))
            if name.startswith("machine "):
                with tempfile.TemporaryDirectory() as folder:
                    thing.save(path := Path(folder) / "machine.npz")
                    file.write(path, f"{name}.npz")
                    file.writestr(f"{name}.npz.json", json.dumps(stored.seen(st.load(path))))
