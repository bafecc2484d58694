"""setuptools' build backend, with one more step: compile the loops that most programs need.

The code suits the building processor, Python and numba, as after ``pip install .``. Anywhere else
it is passed over, and each loop is compiled when it is first used.
"""

import os
import shutil
import subprocess
import sys
from configparser import ConfigParser
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from setuptools.build_meta import *  # noqa: F403
from setuptools.command.build_py import build_py


def get_requires_for_build_wheel(config_settings: Any = None) -> list[str]:
    """The package must run. An editable install does not ask for this."""
    setup = ConfigParser()
    setup.read("setup.cfg")
    return setup["options"]["install_requires"].split()


class BuildWithMachineCode(build_py):
    def run(self) -> None:
        super().run()
        if self.editable_mode:
            return
        folder = Path(self.build_lib, "svmtoolbox/_support/jit/machine_code")
        shutil.rmtree(folder, ignore_errors=True)  # that of an earlier build
        folder.mkdir()
        with TemporaryDirectory() as cache:
            command = sys.executable, "-B", "-m", "svmtoolbox._build.first_calls"
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            # The package works without the code, so a failure here is none of the build's.
            subprocess.run(command, cwd=self.build_lib, env=environment, check=False)
            for file in Path(cache).rglob("*.nbc"):
                shutil.copy(file, folder)
