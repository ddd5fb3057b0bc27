import os
import subprocess
import sys

PROGRAM = """
from model_store.kernels.compiler import kernel

@kernel
def double(number):
    return 2 * number

print(double(4), double(0.5))
"""


def run(folder, **environment):
    done = subprocess.run(
        [sys.executable, "program.py"],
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
