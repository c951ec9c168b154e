import hashlib
import importlib
import io
import json
import pkgutil
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import omicsig
from omicsig import Signature
from omicsig._core.estimator import Transformer
from omicsig._core.operations import Operation
from omicsig.datasets import dlbcl_signature
from omicsig.signature._kinds import OPERATION_MODULES

HERE = Path(__file__).parent


@pytest.fixture
def path(tmp_path):
    dlbcl_signature().save(tmp_path / "panel.omicsig")
    return tmp_path / "panel.omicsig"


def rewrite(path, change, *, reseal=False):
    """Change the members of a file; `reseal` renews the checksums, as another program that writes it would."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    if reseal:
        sums = [f"{hashlib.sha256(data).hexdigest()}  {name}\n" for name, data in members.items()]
        members["SHA256SUMS"] = "".join(sums[:-1])
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def in_document(**values):
    def change(members):
        members["signature.json"] = json.dumps(json.loads(members["signature.json"]) | values).encode()

    return change


def as_first_array(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return lambda members: members.update({"arrays/0.npy": buffer.getvalue()})


def test_saving_what_was_loaded_gives_the_same_bytes(path, tmp_path):
    loaded = Signature.load(path)
    loaded.save(tmp_path / "again.omicsig")
    assert (tmp_path / "again.omicsig").read_bytes() == path.read_bytes()
    assert_frame_equal(loaded.panel, dlbcl_signature().panel)
    assert repr(loaded) == repr(dlbcl_signature())


@pytest.mark.parametrize("names", [[1000.25, 2000.5], [7157, 672], ["β-2", "001"]])
@pytest.mark.parametrize("labels", [(False, True), (2, 5), ("no", "yes")])
def test_names_and_labels_keep_their_type(tmp_path, names, labels):
    Signature.from_weights(dict.fromkeys(names, 1), labels=labels, thresholds=[np.inf]).save(tmp_path / "s")
    loaded = Signature.load(tmp_path / "s")
    assert repr((loaded.features, loaded.labels, loaded.thresholds)) == repr((names, labels, (np.inf,)))


@pytest.mark.parametrize("name", ["linear", "kernel", "forest"])
def test_files_of_version_1_give_the_scores_of_the_models_that_they_came_from(name):
    table = pd.read_csv(HERE / "version_1" / "samples.csv")
    result = Signature.load(HERE / "version_1" / f"{name}.omicsig").predict(table)
    np.testing.assert_allclose(result["score"], table[f"{name}_score"], rtol=1e-12)
    assert result["predicted"].tolist() == table[f"{name}_predicted"].tolist()


def test_scoring_with_a_linear_signature_imports_no_compiler_and_no_scikit_learn(path):
    code = (
        "import sys, omicsig; signature = omicsig.Signature.load(sys.argv[1]);"
        "print(signature.predict(dict.fromkeys(signature.features, 20))['predicted'][0],"
        "*{'numba', 'sklearn', 'scipy', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True).split() == ["unclassified"]


def test_every_operation_of_the_package_can_be_loaded():
    for module in pkgutil.walk_packages(omicsig.__path__, "omicsig."):
        importlib.import_module(module.name)
    modules = {cls.__module__ for cls in Operation.by_kind.values() if cls.__module__.startswith("omicsig.")}
    assert modules == set(OPERATION_MODULES)


def test_a_file_cut_short_anywhere_is_refused(path):
    data = path.read_bytes()
    for size in range(0, len(data), 37):
        path.write_bytes(data[:size])
        with pytest.raises(ValueError, match="panel.omicsig is (damaged or cut short|not a signature)"):
            Signature.load(path)


def test_a_damaged_byte_is_refused_or_changes_nothing(path):
    data, expected, refused = path.read_bytes(), dlbcl_signature().weights_table(), 0
    for place in range(0, len(data), 11):
        path.write_bytes(data[:place] + bytes([data[place] ^ 0x55]) + data[place + 1 :])
        try:
            loaded = Signature.load(path)
        except ValueError:
            refused += 1
        else:
            assert_frame_equal(loaded.weights_table(), expected)
    assert refused > len(data) / 22


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (in_document(description="mine"), "changed after it was saved"),
        (as_first_array(np.ones((8, 1))), "changed after it was saved"),
        (lambda members: members.pop("SHA256SUMS"), "changed after it was saved"),
        (lambda members: members.update({"notes.txt": b""}), "changed after it was saved"),
        (in_document(version=2), "format version 2.*upgrade"),
        (in_document(format="other"), "not a signature file"),
        (lambda members: members.pop("signature.json"), "not a signature file"),
        (lambda members: members.update({"signature.json": b"[" * 100_000}), "damaged"),
        (lambda members: members.update({"signature.json": b" " * (2**25 + 1)}), "too large.*max_bytes="),
    ],
)
def test_edited_foreign_and_newer_files_are_refused(path, change, message):
    rewrite(path, change)
    with pytest.raises(ValueError, match=message):
        Signature.load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (as_first_array(np.array([{}])), "allow_pickle"),
        (as_first_array(np.array(["a"])), "not of numbers"),
        (in_document(operations=[{"operation": "this.s", "fields": {}}]), "'this.s' is not one"),
        (in_document(operations=[{"operation": "linear", "fields": {}}]), "weights"),
        (in_document(operations=[1]), "something else"),
        (in_document(operations=json.loads("[" * 70 + "]" * 70)), "nested"),
    ],
)
def test_sound_checksums_do_not_excuse_the_content(path, change, message):
    rewrite(path, change, reseal=True)
    with pytest.raises(ValueError, match=f"not a valid signature file.*{message}"):
        Signature.load(path)
    assert "this" not in sys.modules


def test_the_size_limit_can_be_moved(path):
    with pytest.raises(ValueError, match="too large"):
        Signature.load(path, max_bytes=1000)


def test_a_failed_save_leaves_the_earlier_file(path, monkeypatch):
    def disk_full(*arguments, **options):
        raise OSError("No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(zipfile.ZipFile, "writestr", disk_full)
    with pytest.raises(OSError, match="No space"):
        Signature.from_weights({"x": 1}).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@dataclass(frozen=True, eq=False)
class Square(Operation, kind="square"):
    def apply(self, X):
        return X**2


class Squarer(Transformer):
    def fit(self, X, y=None):
        self._read_training(X)
        return self

    def prediction_operations(self):
        return [Square()]


def test_an_operation_from_outside_the_package_is_refused_at_once():
    with pytest.raises(ValueError, match="step 'squarer'.*'square'"):
        Signature(make_pipeline(Squarer(), Ridge()).fit([[1], [2]], [1, 4]))
