"""Reading ONNX and .npy files that other programs wrote."""

import ctypes
import os

import numpy as np
import onnx
import pytest

import jouleflow as jf
from jouleflow._library import fallible, function
from support.onnx_models import make_model, node, save

WEIGHTS = np.arange(6, dtype=np.float32)
DTYPES = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
DTYPES += ["float16", "float32", "float64"]


def save_with(folder, tensor):
    model = make_model([node("Identity", "w")], {})
    model.graph.initializer.append(tensor)
    folder.mkdir(exist_ok=True, parents=True)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


def save_external(folder, **entries):
    tensor = onnx.TensorProto(name="w", dims=[6], data_type=1, data_location="EXTERNAL")
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
    return save_with(folder, tensor)


def test_external_data_below_the_model(tmp_path, monkeypatch):
    save_external(tmp_path, location="sub/w.bin", offset=3, length=24)
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/w.bin").write_bytes(b"abc" + WEIGHTS.tobytes() + b"more")
    monkeypatch.chdir(tmp_path)
    session = jf.Session("model.onnx")
    (tmp_path / "sub/w.bin").write_bytes(b"")
    np.testing.assert_array_equal(session.run({})["y"], WEIGHTS)


def test_links_into_a_folder_of_blobs(tmp_path):
    save_external(tmp_path / "blobs", location="w.bin")
    WEIGHTS.tofile(tmp_path / "blobs/1234")
    snapshot = tmp_path / "snapshots/main"
    snapshot.mkdir(parents=True)
    (snapshot / "model.onnx").symlink_to("../../blobs/model.onnx")
    (snapshot / "w.bin").symlink_to("../../blobs/1234")
    np.testing.assert_array_equal(jf.Session(snapshot / "model.onnx").run({})["y"], WEIGHTS)


def test_a_linked_model_reads_nothing_below_the_folder_of_its_target(tmp_path):
    save_external(tmp_path, location="w.bin")
    for folder in ("private", "download"):
        (tmp_path / folder).mkdir()
    WEIGHTS.tofile(tmp_path / "private/key")
    (tmp_path / "download/model.onnx").symlink_to("../model.onnx")
    (tmp_path / "download/w.bin").symlink_to("../private/key")
    with pytest.raises(jf.Error, match="a link that leaves the model's folder"):
        jf.Session(tmp_path / "download/model.onnx")


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"location": "../outside.bin"}, "not a path below the model's folder"),
        ({"location": "sub/../../outside.bin"}, "not a path below"),
        ({"location": "{folder}/outside.bin"}, "not a path below"),
        ({"location": "link.bin"}, "a link that leaves the model's folder"),
        ({"location": "up/outside.bin"}, "a link that leaves"),
        ({"location": "device"}, "a link that leaves"),
        ({"location": ""}, "not a path below"),
        ({"location": "absent.bin"}, "absent.bin: No such file"),
        ({"location": "pipe"}, "not a regular file"),
        ({"location": "w.bin", "offset": "4"}, "w.bin is cut off"),
        ({"location": "w.bin", "offset": "9" * 30}, "w.bin is cut off"),
        ({"location": "w.bin", "offset": "-4"}, "not a size"),
        ({"location": "w.bin", "length": "8"}, "it has 8 bytes"),
    ],
)
def test_bad_external_data(tmp_path, entries, message):
    inner = tmp_path / "out"
    path = save_external(inner, **{key: x.format(folder=tmp_path) for key, x in entries.items()})
    WEIGHTS.tofile(tmp_path / "outside.bin")
    WEIGHTS.tofile(inner / "w.bin")
    (inner / "link.bin").symlink_to("../outside.bin")
    (inner / "up").symlink_to("..")
    (inner / "device").symlink_to(os.devnull)
    os.mkfifo(inner / "pipe")
    with pytest.raises(jf.Error, match=f'initializer "w": .*{message}'):
        jf.Session(path)


@pytest.mark.parametrize(
    ("dims", "message"),
    [
        ([2**32, 2**32], "too large"),
        ([2**35], "has 0 elements"),
        ([-1], "negative"),
        ([1] * 9, "rank"),
    ],
)
def test_bad_dimensions(tmp_path, dims, message):
    with pytest.raises(jf.Error, match=message):
        jf.Session(save_with(tmp_path, onnx.TensorProto(name="w", dims=dims, data_type=1)))


@pytest.mark.parametrize("dtype", DTYPES)
def test_tensors_stored_as_lists(tmp_path, dtype):
    wanted = np.array([-2, 0, 100]).astype(dtype)
    tensor = onnx.helper.make_tensor(
        "w", onnx.helper.np_dtype_to_tensor_dtype(wanted.dtype), [3], wanted
    )
    assert not tensor.raw_data
    got = jf.Session(save_with(tmp_path, tensor)).run({})["y"]
    np.testing.assert_array_equal(got, wanted, strict=True)


def test_missing_and_cut_off_files(tmp_path):
    with pytest.raises(jf.Error, match=r"cannot open .*absent\.onnx: No such file"):
        jf.Session(tmp_path / "absent.onnx")
    path = save(tmp_path, [node("Neg", "w")], {}, {"w": WEIGHTS})
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(jf.Error, match=r"model\.onnx: the file is cut off"):
        jf.Session(path)


def test_unknown_operators_are_listed_together(tmp_path):
    nodes = [node("Foo", "w", "a"), node("Relu", "a", "b", domain="acme"), node("Foo", "b")]
    with pytest.raises(jf.Error, match=r"not supported: Foo, acme\.Relu$"):
        jf.Session(save(tmp_path, nodes, {}, {"w": WEIGHTS}))


@pytest.mark.parametrize(
    ("nodes", "opset", "message"),
    [
        ([node("Neg", "y")], 20, 'nothing before it defines its input "y"'),
        ([node("Neg", "w"), node("Abs", "w")], 20, '"y" is defined twice'),
        ([node("Neg", "w", "z")], 20, 'nothing defines the output "y"'),
        ([node("Add", "w")], 20, "too few or too many inputs"),
        ([node("Neg", "w")], 6, "opset 6"),
        ([node("Neg", "w")], 99, "opset 99, .* newer than this release"),
        ([node("FromTheFuture", "w")], 99, "opset 99, .* newer than this release"),
    ],
)
def test_graphs_that_cannot_run(tmp_path, nodes, opset, message):
    with pytest.raises(jf.Error, match=message):
        jf.Session(save(tmp_path, nodes, {}, {"w": WEIGHTS}, opset=opset))


def test_files_from_newer_releases(tmp_path):
    model = make_model([node("Median", "w", domain="jouleflow")], {}, {"w": WEIGHTS})
    model.opset_import.add(domain="jouleflow", version=2)
    with pytest.raises(jf.Error, match="saved by a newer release of Jouleflow, with version 2"):
        jf.Graph.from_bytes(model.SerializeToString())
    model.opset_import[1].version, model.ir_version = 1, 99
    with pytest.raises(jf.Error, match="IR version, 99, is newer than this release"):
        jf.Graph.from_bytes(model.SerializeToString())
    np.save(tmp_path / "in.npy", WEIGHTS)
    (tmp_path / "in.npy").write_bytes((tmp_path / "in.npy").read_bytes().replace(b"Y\1", b"Y\4"))
    with pytest.raises(jf.Error, match=r"version 4 of the \.npy format, which is newer"):
        copy_array(tmp_path)


def test_a_saved_array_takes_the_place_of_an_earlier_file_in_one_step(tmp_path):
    through_the_library(tmp_path, WEIGHTS)
    with open(tmp_path / "out.npy", "rb") as earlier:
        np.testing.assert_array_equal(through_the_library(tmp_path, -WEIGHTS), -WEIGHTS)
        np.testing.assert_array_equal(np.load(earlier), WEIGHTS)


def through_the_library(folder, array):
    np.save(folder / "in.npy", array)
    return copy_array(folder)


def copy_array(folder):
    tensor = ctypes.c_void_p()
    load = fallible("jf_tensor_load_npy", ctypes.c_char_p, ctypes.POINTER(ctypes.c_void_p))
    load(bytes(folder / "in.npy"), tensor)
    fallible("jf_tensor_save_npy", ctypes.c_void_p, ctypes.c_char_p)(
        tensor, bytes(folder / "out.npy")
    )
    function("jf_tensor_free", None, ctypes.c_void_p)(tensor)
    return np.load(folder / "out.npy")


@pytest.mark.parametrize("dtype", DTYPES)
def test_npy_in_any_order(tmp_path, dtype):
    for shape in ((), (5,), (0, 3), (2, 3, 4)):
        wanted = np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(dtype)
        for stored in (wanted, wanted.astype(wanted.dtype.newbyteorder(">"), order="F")):
            np.testing.assert_array_equal(
                through_the_library(tmp_path, stored), wanted, strict=True
            )


@pytest.mark.parametrize("dtype", ["complex64", "U3", "O", "i4,f4", "datetime64[s]"])
def test_npy_of_other_types(tmp_path, dtype):
    with pytest.raises(
        jf.Error, match=r"in\.npy: its dtype, .* is not bool, an integer or a float"
    ):
        through_the_library(tmp_path, np.zeros(2, dtype))
