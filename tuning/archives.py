"""Files as one zip archive, in which they travel between machines."""

import io
import os
from collections.abc import Mapping
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile


def pack(files: Mapping[str, bytes]) -> bytes:
    with ZipFile(packed := io.BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def pack_folder(folder: Path) -> bytes:
    files = filter(Path.is_file, folder.rglob("*"))
    return pack({file.relative_to(folder).as_posix(): file.read_bytes() for file in files})


def unpack(packed: bytes, folder: Path) -> None:
    """No name can lead out of `folder`. The files are on the disk when this returns."""
    with ZipFile(io.BytesIO(packed)) as archive:
        for name in archive.namelist():
            with Path(archive.extract(name, folder)).open("rb") as file:
                os.fsync(file.fileno())
