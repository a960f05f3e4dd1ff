"""Tells a recording's depth from the colour, infrared, confidence and mask pictures that are saved beside it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

_DEPTH = re.compile("depths?")
_DESCRIBES_DEPTH = {"ir", "infra", "infrared", "amplitude", "intensity", "conf", "confidence", "mask", "masks"}
_COLOUR = {"color", "colour", "rgb"}


def other_streams(names: Iterable[str], may_be_depth: Callable[[str], bool]) -> set[str]:
    """The files to pass over. A stream is the files whose paths differ only in their numbers.

    Sixteen bits of infrared look like depth, so names count as well as content. Where that would leave nothing,
    nothing is passed over, and each file is refused with its own cause.
    """
    streams = defaultdict(list)
    for name in names:
        streams[re.sub(r"\d+", "#", name.lower().rpartition(".")[0])].append(name)
    deep = [
        stream
        for stream, files in streams.items()
        if any(map(may_be_depth, {files[0], files[len(files) // 2], files[-1]}))
    ]
    named = {stream: _says_depth(stream) for stream in deep}
    # Whatever stands where a depth stream has the word `depth`, as in ab/0.png beside depth/0.png, is its companion.
    places = {_DEPTH.sub("*", stream) for stream in deep if named[stream]}
    unnamed = [stream for stream in deep if named[stream] is None and places.isdisjoint(_with_a_word_blanked(stream))]
    kept = {*unnamed, *(stream for stream in deep if named[stream])} or set(deep) or set(streams)
    return {name for stream, files in streams.items() if stream not in kept for name in files}


def _says_depth(path: str) -> bool | None:
    """By the innermost part of the path that says either: depth_to_color is depth, and depth_confidence is not."""
    for part in reversed(path.split("/")):
        words = set(re.findall("[a-z]+", part))
        if words & _DESCRIBES_DEPTH:
            return False
        if any(map(_DEPTH.fullmatch, words)):
            return True
        if words & _COLOUR and not _DEPTH.search(part):
            return False
    return None


def _with_a_word_blanked(path: str) -> list[str]:
    return [f"{path[: word.start()]}*{path[word.end() :]}" for word in re.finditer("[a-z]+", path)]
