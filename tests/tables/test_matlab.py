import struct

import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat

from melonnet import read_table
from melonnet.errors import MelonError
from melonnet.tables.read import ReadOptions, open_table

X = np.arange(12.0).reshape(4, 3) + 0.5
Y = np.array([[1.5], [2], [3], [4]])


@pytest.fixture
def mat(tmp_path):
    def save(version="5", **variables):
        savemat(tmp_path / "data.mat", variables, format=version)
        return tmp_path / "data.mat"

    return save


@pytest.mark.parametrize(
    "inputs", [X, X.T, sparse.csc_matrix(X)], ids=["rows", "columns", "sparse"]
)
@pytest.mark.parametrize("target", [Y, Y.T])
@pytest.mark.parametrize("order", [["P", "T"], ["T", "P"]])
def test_variables_are_joined_along_the_side_that_they_share(inputs, target, order, mat):
    frame = read_table(mat(P=inputs, T=target), variable=order)
    assert np.array_equal(frame[["P_1", "P_2", "P_3", "T"]], np.hstack([X, Y]))


@pytest.mark.parametrize("version", ["4", "5"])
def test_one_matrix_needs_no_option(version, mat):
    assert np.array_equal(read_table(mat(version, data=X, scale=2.0, title="run 1")), X)


def test_several_variables_are_listed(mat):
    with pytest.raises(MelonError, match=r"P \(3 x 4\), T \(1 x 4\)\. Choose with variable"):
        read_table(mat(P=X.T, T=Y.T))


def test_a_lone_matrix_is_turned_by_the_option_or_by_a_model(mat):
    known = open_table(mat(P=X)).readings
    assert "transpose=True" in open_table(mat(Pt=X.T)).notes[0]
    assert np.array_equal(open_table(mat(Pt=X.T), ReadOptions(transpose=True)).frame, X)
    for new in (X, X[:1]):
        assert np.array_equal(open_table(mat(Pt=new.T), known=known).frame, new)
        assert np.array_equal(open_table(mat(Pt=new), known=known).frame, new)


def test_a_cell_array_holds_labels(mat):
    kinds = np.array([["a"], ["bb"], [""], ["a"]], dtype=object)
    table = open_table(mat(y=Y, kind=kinds), ReadOptions(variable=("y", "kind")))
    assert table.has_header
    assert table.labels("kind").fillna("-").tolist() == ["a", "bb", "-", "a"]


@pytest.mark.parametrize(
    ("variables", "wanted", "message"),
    [
        ({"P": X, "Q": np.ones((5, 2))}, ["P", "Q"], "share no side"),
        ({"P": X}, "Z", "no matrix named 'Z'"),
        ({"S": {"x": X}}, (), "no matrix.*struct"),
        ({"C": np.array([X, "a"], object)}, (), "more than one"),
        ({"P": X * 1j}, (), "complex"),
    ],
)
def test_what_is_no_table(variables, wanted, message, mat):
    with pytest.raises(MelonError, match=message):
        read_table(mat(**variables), variable=wanted)


def test_a_cut_file(mat, saved):
    with pytest.raises(MelonError, match="damaged"):
        read_table(saved(mat(P=X).read_bytes()[:-30]))


def test_a_file_as_its_user_saved_it(shared_data):
    frame = read_table(shared_data / "wild" / "samples_in_columns.mat", variable=["P", "T"])
    assert (frame.shape, frame.columns[-1]) == ((135, 6), "T")


def element(kind, content):
    return struct.pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)


def matlab_object(name, kind):
    """A variable of the opaque class, in which MATLAB saves a string or a table."""
    ids = element(6, struct.pack("<II", 13, 0)) + element(5, struct.pack("<ii", 6, 1))
    ids += element(1, b"") + element(6, struct.pack("<6I", 0xDD000000, 2, 1, 1, 1, 1))
    names = b"".join(element(1, text) for text in (name, b"MCOS", kind))
    return element(14, element(6, struct.pack("<II", 17, 0)) + names + element(14, ids))


@pytest.mark.parametrize("variable", [(), "P"])
def test_matrices_are_read_beside_strings_and_tables(variable, mat):
    path = mat(P=X)
    header, matrix = path.read_bytes()[:128], path.read_bytes()[128:]
    objects = matlab_object(b"title", b"string"), matlab_object(b"T", b"table")
    path.write_bytes(header + objects[0] + matrix + objects[1])
    assert np.array_equal(read_table(path, variable=variable), X)
    path.write_bytes(header + objects[1])
    with pytest.raises(MelonError, match="writetable"):
        read_table(path)
