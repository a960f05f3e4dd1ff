"""Write a pose network as one ONNX file that takes a frame and returns joints, and check it against torch."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from handlab.errors import InputError
from handlab.outputs.ownership import require_replaceable

EXAMPLE = "handlab export --weights adapted/ --out hand.onnx"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--weights", metavar="W", help="a weights file, checkpoint or run folder (default: packaged)")
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL.onnx")
    parser.add_argument("--int8", action="store_true", help="DSF and AWR: convolutions in eight bits, which is faster")
    parser.add_argument("--overwrite", action="store_true", help="replace that file if it is an earlier export")


def run(options: Namespace) -> None:
    if options.out.suffix.lower() != ".onnx" or options.out.is_dir():
        raise InputError(f"--out names the file to write, such as {options.out / 'hand.onnx'}.")

    from handlab.export.onnx_file import export_onnx, is_exported
    from handlab.inference.networks import load_pose_network

    require_replaceable(options.out, is_exported)
    if options.out.exists() and not options.overwrite:
        raise InputError(f"{options.out} exists. Choose another --out, or add --overwrite.")
    difference = export_onnx(load_pose_network(options.weights), options.out, options.int8)
    print(f"Wrote {options.out}. ONNX Runtime and torch agree within {difference}.")
