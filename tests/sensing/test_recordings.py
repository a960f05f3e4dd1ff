from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image

from handlab.errors import InputError
from handlab.sensing.recordings import list_frames, read_pixels

STACK = (600 + np.arange(11 * 20 * 24).reshape(11, 20, 24) % 997).astype(np.uint16)


def write_hdf5(name, datasets, **options):
    with h5py.File(name, "w") as file:
        for key, values in datasets.items():
            file.create_dataset(key, data=values, **options)


def write_pages(name):
    first, *rest = map(Image.fromarray, STACK)
    first.save(name, save_all=True, append_images=rest)


WAYS = {
    "a.npy": lambda name: np.save(name, STACK),
    "metres.npy": lambda name: np.save(name, np.asfortranarray(STACK[..., None] / 1000)),
    "big-endian.npy": lambda name: np.save(name, STACK.astype(">u2")),
    "pages.TIF": write_pages,
    "a.h5": lambda name: write_hdf5(name, {"frames": STACK, "stamps": np.arange(11), "K": np.eye(3)}, compression=1),
    "rgbd.HDF5": lambda name: write_hdf5(
        name, {"cam/Depth": STACK, "cam/ir": 0 * STACK, "cam/rgb": STACK.astype("u1")}
    ),
    "each.h5": lambda name: write_hdf5(name, {f"depth/{number}": frame for number, frame in enumerate(STACK)}),
}


@pytest.mark.parametrize("name", WAYS)
def test_a_stack_reads_the_same_however_it_was_saved(name):
    WAYS[name](name)
    frames = list_frames(Path(name))
    assert [frame.name for frame in frames] == [f"{name}#{number}" for number in range(11)]
    np.testing.assert_allclose([frame.read() for frame in frames], STACK, atol=1e-3)
    np.testing.assert_allclose(frames[10].read(), STACK[10], atol=1e-3)


def test_a_folder_is_in_natural_order_without_strays():
    for name in ("f10.png", "F2.PNG", "take/f1.npy", "notes.txt", "._f1.png", ".trash/f.png"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
    np.save("intrinsics.npy", np.eye(3))
    np.save("f3.npy", STACK[:2])
    write_hdf5("imu.h5", {"gyro": np.zeros((500, 3))})
    frames = list_frames(Path())
    assert [frame.name for frame in frames] == ["F2.PNG", "f3.npy#0", "f3.npy#1", "f10.png", "take/f1.npy"]
    assert [isinstance(frame, InputError) for frame in read_pixels(frames)] == [True, False, False, True, True]


def test_one_bad_frame_of_a_stack_spoils_no_other():
    np.save("a.npy", STACK * np.array([1, 50, *[1] * 9])[:, None, None])
    first, second, third, *_ = list_frames(Path("a.npy"))
    with pytest.raises(InputError, match=r"a\.npy#1"):
        second.read()
    np.testing.assert_array_equal([first.read(), third.read()], STACK[[0, 2]])


def declare_a_huge_dataset(name, shape):
    with h5py.File(name, "w") as file:
        file.create_dataset("depth", shape, "u2", chunks=(1, 16, 16))


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("a.npy", lambda name: np.save(name, np.eye(3)), r"shape \(3, 3\)"),
        ("a.npy", lambda name: np.save(name, np.array([{}])), "cannot be read"),
        ("a.npy", lambda name: np.save(name, np.ones((20, 24, 3))), "colour"),
        ("a.npy", lambda name: np.save(name, STACK.astype(np.uint8)), "8-bit"),
        ("a.npy", lambda name: Path(name).write_bytes(b"\x93NUMPY\x01"), "cannot be read"),
        ("a.h5", lambda name: write_hdf5(name, {"left": STACK, "right": STACK}), "unclear which .*left, right"),
        ("a.h5", lambda name: write_hdf5(name, {"stamps": np.arange(9)}), "no dataset"),
        ("a.h5", lambda name: Path(name).write_text("?"), "cannot be read"),
        ("a.h5", lambda name: declare_a_huge_dataset(name, (10**9, 64, 64)), "limit for a file"),
        ("a.h5", lambda name: declare_a_huge_dataset(name, (2, 10**6, 10**6)), "limit for a frame"),
    ],
)
def test_what_is_not_depth_is_named(name, write, message):
    write(name)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        list_frames(Path(name))[0].read()


PICTURES = {
    "16": STACK[0],
    "8": STACK[0].astype("u1"),
    "rgb": np.dstack([STACK[0].astype("u1")] * 3),
    "1": STACK[0] > 700,
}


@pytest.mark.parametrize(
    ("depth", "others"),
    [
        ("depth/{}.png", {"color/{}.png": "rgb", "ir/{}.png": "16", "confidence/{}.png": "8", "ab/{}.png": "16"}),
        ("take_Depth_{}.png", {"take_Infrared_{}.png": "16", "take_depth_mask_{}.png": "16"}),
        ("{}.png", {"{}_IR.png": "16", "seg{}.png": "1", "photo{}.png": "rgb"}),
        ("aligned_depth_to_color/{}.png", {"infra1/{}.png": "16", "color/{}.npy": "rgb"}),
        ("ir_test/frame{}.png", {}),
    ],
)
def test_only_the_depth_of_a_recording_is_listed(depth, others):
    for pattern, kind in ({depth: "16"} | others).items():
        for path in (Path(pattern.format(number)) for number in range(3)):
            path.parent.mkdir(exist_ok=True)
            np.save(path, PICTURES[kind]) if path.suffix == ".npy" else Image.fromarray(PICTURES[kind]).save(path)
    assert [frame.name for frame in list_frames(Path())] == [depth.format(number) for number in range(3)]


def test_a_take_is_not_passed_over_because_another_is_named_depth():
    for name in ("depth_0.png", "take2/0.png"):
        Path(name).parent.mkdir(exist_ok=True)
        Image.fromarray(STACK[0]).save(name)
    assert len(list_frames(Path())) == 2


@pytest.mark.parametrize("largest", [2047, 65535])
def test_a_pgm_keeps_its_values_whatever_its_declared_range(largest):
    Path("a.PGM").write_bytes(b"P5\n24 20\n%d\n" % largest + STACK[0].astype(">u2").tobytes())
    Path("b.pgm").write_text(f"P2\n24 20\n{largest}\n" + " ".join(map(str, STACK[0].ravel())) + "\n")
    np.testing.assert_array_equal(list(read_pixels(list_frames(Path()))), STACK[[0, 0]])
