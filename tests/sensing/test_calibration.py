import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, strategies

from handlab.errors import InputError
from handlab.sensing.cameras import Camera, as_camera
from handlab.sensing.depth import cleaned, to_pixels, undistorted
from tests.helpers import DATA

OPEN3D = '{\n\t"height" : 480,\n\t"intrinsic_matrix" : [580.5, 0, 0, 0, 581, 0, 319.5, 241.25, 1],\n\t"width" : 640\n}'
ROS = """image_width: 640
image_height: 480
camera_name: depth
camera_matrix:
  rows: 3
  cols: 3
  data: [580.5, 0, 319.5, 0, 581, 241.25, 0, 0, 1]
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [0.1, -2e-1, 0, 0, 0]}
"""
MESSAGE = "height: 480\nwidth: 640\nD: [0, 0, 0, 0, 0]\nK: [580.5, 0, 319.5, 0, 581, 241.25, 0, 0, 1]\n---\nheight: 1\n"
PLAIN = Camera(580.5, 581, 319.5, 241.25, (480, 640))


def camera_of(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return as_camera(name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_each_format_reads_the_same_however_it_was_saved(line_end, encoding):
    assert camera_of("camera.JSON", OPEN3D.replace("\n", line_end), encoding) == PLAIN
    assert camera_of("info.yml", MESSAGE.replace("\n", line_end), encoding) == PLAIN
    ros = camera_of("my camera.yaml", ROS.replace("\n", line_end), encoding)
    assert (ros.intrinsics, ros.distortion) == (PLAIN.intrinsics, (0.1, -0.2, 0, 0, 0))


def test_a_recorders_own_depth_scale_is_used_for_integers_unless_one_is_given():
    camera = camera_of("a.json", json.dumps(json.loads(OPEN3D) | {"depth_scale": 4000}))
    frame = np.full((480, 640), 2400, np.uint16)
    assert [cleaned(frame, scale, camera)[0, 0] for scale in (None, 0.5)] == [600, 1200]
    assert cleaned(frame / 4000, None, camera)[0, 0] == pytest.approx(600)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", "", "Expecting value"),
        ("a.yaml", "", "it is empty"),
        ("a.json", '{"fx": 500}', "it has no 'fy'"),
        ("a.json", '{"name": "kinect"}', "neither a camera matrix nor"),
        ("a.json", '{"left": {"fx": 1}, "right": {"fx": 2}}', "unclear which .* left, right"),
        ("a.txt", "363.9 363.9 255.4", "3 numbers are not"),
        ("a.json", OPEN3D.replace(", 1]", "]"), "not a 3 x 3"),
        ("a.yaml", ROS.replace("plumb_bob", "double_sphere"), "5 coefficients for double_sphere"),
        ("a.yaml", "!!python/object/apply:os.getcwd []", "constructor"),
    ],
)
def test_a_faulty_file_is_named(name, text, message):
    with pytest.raises(InputError, match=f"{name} is not a usable calibration file: .*{message}"):
        camera_of(name, text)


def test_a_missing_file_is_named():
    with pytest.raises(InputError, match=r"absent\.yaml cannot be opened"):
        as_camera("absent.yaml")


@given(strategies.integers(10, 150), strategies.integers(10, 110), strategies.booleans())
def test_a_straightened_pixel_came_from_where_its_point_is_seen(column, row, fisheye):
    camera = Camera(150, 150, 80, 60, (120, 160), (-0.2, 0.05, 0.01, -0.01), fisheye)
    numbered = np.arange(120 * 160, dtype=np.float32).reshape(120, 160)
    seen = to_pixels(np.array([[column - 80, row - 60, 150]], np.float32), camera)[0]
    assert divmod(undistorted(numbered, camera)[row, column], 160)[::-1] == pytest.approx(seen, abs=0.51)


KINECT = (363.9, 363.9, 255.4, 206.3)
MATRIX = [[363.9, 0, 255.4], [0, 363.9, 206.3], [0, 0, 1]]
NAMED = dict(zip(("fx", "fy", "cx", "cy"), KINECT, strict=True))
SAVED = {
    "k.csv": "Depth camera\nfx,fy,cx,cy\n363.9,363.9,255.4,206.3\n\n",
    "printed.txt": f"# 512 424\n{np.array(MATRIX)}",
    "scannet.txt": "363.9 0 255.4 0\n0 363.9 206.3 0\n0 0 1 0\n0 0 0 1",
    "intrinsics": "fx: 363.9\nfy: 363.9\ncx: 255.4\ncy: 206.3",
    "list.json": json.dumps(KINECT),
    "rows.json": json.dumps(MATRIX),
    "offsets.json": json.dumps({"fx": 363.9, "fy": 363.9, "x_offset": 255.4, "y_offset": 206.3, "img_width": 512}),
    "two.json": json.dumps({"color": NAMED | {"cx": 960}, "depth": {"intrinsics": NAMED}}),
    "old.yml": f"%YAML:1.0\n---\nK: !!opencv-matrix\n  rows: 3\n  cols: 3\n  data: {np.ravel(MATRIX).tolist()}",
}


@pytest.mark.parametrize("name", SAVED)
def test_intrinsics_as_people_save_them(name):
    assert camera_of(name, SAVED[name]) == Camera(*KINECT)


@pytest.mark.parametrize("path", sorted((DATA / "calibration").iterdir()), ids=lambda path: path.name)
def test_files_from_other_tools(path):
    camera = as_camera(str(path))
    assert (camera.intrinsics, camera.distortion) == (KINECT, ())
    assert cleaned(np.full((424, 512), 600, np.uint16), None, camera)[0, 0] == 600


def test_files_from_numpys_and_opencvs_own_writers():
    np.save("k.npy", MATRIX)
    storage = cv2.FileStorage("k.yaml", cv2.FILE_STORAGE_WRITE)
    storage.write("cameraMatrix", np.array(MATRIX))
    storage.write("distCoeffs", np.array([[0.1, 0, 0, 0, 0]]))
    storage.release()
    assert as_camera("k.npy") == Camera(*KINECT)
    assert as_camera("k.yaml") == Camera(*KINECT, distortion=(0.1, 0, 0, 0, 0))


@pytest.mark.parametrize(("written", "unit_mm"), [(1000, 1), (999.99993896484375, 1), (0.000125, 0.125), (0.1, 0.1)])
def test_each_convention_for_a_depth_scale(written, unit_mm):
    assert camera_of("a.json", json.dumps(NAMED | {"depth_scale": written})).unit_mm == unit_mm


@pytest.mark.parametrize(
    ("camera", "size"),
    [
        ("363.9,363.9,960,540", (424, 512)),
        ("363.9,363.9,0.5,0.5", (424, 512)),
        ("255.4,206.3,363.9,363.9", (424, 512)),
        ("363.9,255.4,363.9,206.3", (424, 512)),
        ("385,385,320,240", (480, 848)),
    ],
)
def test_intrinsics_that_no_whole_frame_has_are_believed_only_with_their_size(camera, size):
    with pytest.raises(InputError, match="does not suit a frame"):
        cleaned(np.full(size, 600), None, as_camera(camera))
    assert cleaned(np.full(size, 600), None, Camera(*as_camera(camera).intrinsics, size)).shape == size


def test_an_azure_kinects_low_principal_point_is_usual():
    assert cleaned(np.full((576, 640), 600), None, as_camera("504.5,504.7,321.7,349.8")).any()
