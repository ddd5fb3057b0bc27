import os
import subprocess
import sys

import pytest

PROGRAM = """
from model_store.kernels.compiler import kernel

@kernel
def double(number):
    return 2 * number

def warm_up():
    return double(4), double(0.5)

if __name__ == "__main__":
    print(*warm_up())
"""
BESIDE = """
import pathlib, sys
from model_store.kernels.compiler import compiling_beside
from program import double, warm_up

sys.executable = sys.argv[1]
sys.path.append(pathlib.Path.cwd())
with compiling_beside(warm_up):
    pass
print(double(4), double(0.5))
"""


def run(folder, *arguments, **environment):
    done = subprocess.run(
        [sys.executable, *(arguments or ["program.py"])],
        cwd=folder,
        env=os.environ | {name: str(value) for name, value in environment.items()},
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout == "8 1.0\n"
    return done.stderr


def test_only_the_first_run_says_that_it_compiles_and_only_once(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    assert run(tmp_path, NUMBA_CACHE_DIR=tmp_path / "cache").count("Compiling") == 1
    assert run(tmp_path, NUMBA_CACHE_DIR=tmp_path / "cache") == ""
    assert not (tmp_path / "__pycache__").exists()


def test_with_nowhere_to_write_it_works_and_says_what_to_set(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    # A file where a folder should be stops root too, which permissions would not.
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    nowhere = dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"], blocked)
    assert "set NUMBA_CACHE_DIR" in run(tmp_path, **nowhere)


@pytest.mark.parametrize(("python", "compiles_here"), [(sys.executable, False), ("missing", True)])
def test_another_process_compiles_for_this_one_if_it_can(tmp_path, python, compiles_here):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "beside.py").write_text(BESIDE)
    notice = run(tmp_path, "beside.py", python, NUMBA_CACHE_DIR=tmp_path / "cache")
    assert ("Compiling" in notice) == compiles_here
