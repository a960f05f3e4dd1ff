"""The process that `binary_files` starts. It reads one file, and prints the content as a pickle."""

import json
import pickle
import sys
from typing import Any


def _content(path: str, options: dict[str, Any]) -> dict[str, Any]:
    if path.lower().endswith(".c3d"):
        import ezc3d

        capture = ezc3d.c3d(path)
        return {"labels": capture["parameters"]["POINT"]["LABELS"]["value"], "points": capture["data"]["points"]}
    from scipy.io import loadmat

    return loadmat(path, **options)


if __name__ == "__main__":
    path, options, most_bytes = sys.argv[1:]
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if resource.getrlimit(resource.RLIMIT_DATA)[0] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, (int(most_bytes),) * 2)
    pickle.dump(_content(path, json.loads(options)), sys.stdout.buffer)
