import gzip
from pathlib import Path

import numpy as np
import pytest
import shared
from hypothesis import given
from hypothesis import strategies as some
from scipy import sparse
from sklearn.datasets import load_svmlight_file

import svmtoolbox as st

ROWS, LABELS = [[0.5, 0, -2e-3], [0, 0, 0], [0, 7, 0]], [1, -1, 2.5]


def read(content, **options):
    Path("rows.svm").write_bytes(content if isinstance(content, bytes) else content.encode())
    X, y = st.read_libsvm("rows.svm", **options)
    return X.toarray().tolist(), y.tolist()


@pytest.mark.parametrize(
    "content",
    [
        "+1 1:.5 3:-2e-3\n-1\n2.5 2:7",
        "\ufeff1 1:0.5 3:-0.002\r\n-1 \r\n2.5 2:7\r\n\r\n",
        "1 1:0.5 3:-0.002\r-1\r2.5 2:7\r",
        "# café\n1\tqid:4\t3:-2E-3\t1:0.5 # 9:9\n\n-1 qid:4\n  2.5   2:7.  \n",
        b"1 1:0.5 3:-0.002 # caf\xe9\n-1\n2.5 2:7\n",
    ],
)
def test_files_as_users_save_them(content):
    assert read(content) == (ROWS, LABELS)


@pytest.mark.parametrize(
    "line",
    ["1 2:x", "1 2", "1 2:1 2:3", "1,2 1:1", "a 1:1", "1 -3:1", "1 1:nan", "1 1:1,5", "1:2 3:4",
     "1 1.5:2", "1 99999999999999999999:1", "1 1:1e999", "1 2:"],
)  # fmt: skip
def test_anything_else_names_its_line(line):
    with pytest.raises(ValueError, match="line 3"):
        read(f"1 1:1\n\n{line}\n")


def test_indices_from_zero():
    with pytest.warns(UserWarning, match="first_index=0"):
        assert read("1 0:4 1:5\n")[0] == [[4, 5]]
    assert read("1 1:5\n", first_index=0, n_features=3)[0] == [[0, 5, 0]]
    with pytest.raises(ValueError, match="n_features"):
        read("1 4:5\n", n_features=3)


NORMAL = some.floats(allow_nan=False, allow_infinity=False, allow_subnormal=False)


@given(some.lists(NORMAL, min_size=1, max_size=30))
def test_every_number_reads_back_exactly(numbers):
    st.write_libsvm("rows.svm", np.array(numbers)[:, None], numbers)
    X, y = st.read_libsvm("rows.svm")
    assert X.toarray().ravel().tolist() == y.tolist() == numbers


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz"])
def test_compressed_files(suffix):
    st.write_libsvm(f"rows{suffix}", ROWS, LABELS)
    assert st.read_libsvm(f"rows{suffix}")[0].toarray().tolist() == ROWS
    Path(f"cut{suffix}").write_bytes(Path(f"rows{suffix}").read_bytes()[:-12])
    with pytest.raises(ValueError, match="cannot be read as a"):
        st.read_libsvm(f"cut{suffix}")


def test_a_failed_write_loses_nothing():
    Path("rows.svm").write_text("precious")
    too_wide = sparse.csr_array((1, 2**31))  # refused only once the new file is open
    with pytest.raises(ValueError, match="largest feature index"):
        st.write_libsvm("rows.svm", too_wide, [1])
    assert [path.read_text() for path in Path().iterdir()] == ["precious"]


@pytest.mark.parametrize(
    "name", ["a1a.svm.gz", "w8a.svm.gz", "cadata.svm.gz", "files/svmlight_classification.txt"]
)
def test_real_files_read_as_in_scikit_learn(name):
    path = shared.path(name)
    with (gzip.open if name.endswith(".gz") else open)(path, "rb") as file:
        (X, y), (theirs, labels) = st.read_libsvm(path), load_svmlight_file(file)
    assert (X != theirs).nnz == 0
    assert np.array_equal(y, labels)
