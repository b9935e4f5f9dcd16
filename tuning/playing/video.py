"""Writes frames to a file."""

import io
import os
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
from PIL import Image

from tightrope.algorithms.folders import write_atomically
from tightrope.tuning.errors import InputError


def _mp4(file: io.BytesIO, frames: Iterator[Image.Image], seconds: float) -> None:
    with av.open(file, "w", "mp4") as video:
        rate = Fraction(1 / seconds).limit_denominator(1000)
        stream = video.add_stream("libx264", rate, {"preset": "veryfast"})
        first = next(frames)
        stream.codec_context.width, stream.codec_context.height = first.size
        for frame in chain([first], frames):
            video.mux(stream.encode(av.VideoFrame.from_image(frame)))
        video.mux(stream.encode())


def _gif(file: io.BytesIO, frames: Iterator[Image.Image], seconds: float) -> None:
    reduced = (frame.quantize(method=Image.Quantize.FASTOCTREE) for frame in frames)
    next(reduced).save(
        file, "gif", append_images=reduced, duration=1000 * seconds, loop=0, save_all=True
    )


WRITERS = {".mp4": _mp4, ".gif": _gif}


def require_writable(path: Path) -> None:
    """To be asked before the episode, which may take a while."""
    if path.suffix.lower() not in WRITERS or path.is_dir():
        raise InputError(f"--out: give a file that ends in {' or '.join(WRITERS)}, not {path}")
    nearest = next(parent for parent in path.parents if parent.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"--out: {nearest} is no folder that can be written to")


def write_video(path: Path, frames: Iterator[Image.Image], seconds: float) -> None:
    """Each frame lasts that many seconds. An error leaves any earlier file as it was."""
    WRITERS[path.suffix.lower()](file := io.BytesIO(), frames, seconds)
    try:
        write_atomically(path, file.getvalue())
    except OSError as error:
        raise InputError(f"--out: cannot write {path}: {error.strerror}") from None
