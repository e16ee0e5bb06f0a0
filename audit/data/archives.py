"""Unpacking a zip into the cache."""

import hashlib
import lzma
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path, PureWindowsPath

from audit.data.problems import file_error

MAX_UNPACKED_BYTES = 20_000_000_000
MAX_MEMBERS = 200_000
#: Photos hardly compress, so a zip that grows this many times over, to more than `_SMALL_BYTES`, holds something else.
MAX_RATIO = 100
_SMALL_BYTES = 100_000_000


def unpack(path: Path, cache: Path) -> Path:
    """Return the folder that holds the zip's files. A zip with the same bytes is unpacked only once."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = _checked_members(path, archive)
            with path.open("rb") as file:
                folder = cache / "zips" / hashlib.file_digest(file, "sha256").hexdigest()[:32]
            if not folder.is_dir():
                _extract(archive, members, folder)
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError, OSError) as error:
        raise file_error(path, f"the zip cannot be unpacked ({error}).") from error
    return folder


def _checked_members(path: Path, archive: zipfile.ZipFile) -> dict[Path, zipfile.ZipInfo]:
    members = archive.infolist()
    size = sum(member.file_size for member in members)
    instead = "If you trust it, unpack it yourself and name the folder."
    if len(members) > MAX_MEMBERS:
        raise file_error(path, f"the zip holds more than the limit of {MAX_MEMBERS:,} files. {instead}")
    if size > min(MAX_UNPACKED_BYTES, max(_SMALL_BYTES, MAX_RATIO * path.stat().st_size)):
        limit = f"{MAX_UNPACKED_BYTES // 10**9} GB or {MAX_RATIO} times its own size"
        raise file_error(path, f"the zip unpacks to {size // 10**6:,} MB, past the limit of {limit}. {instead}")
    files = {}
    for member in members:
        name = PureWindowsPath(member.filename)  # Reads both kinds of slash, and drive letters.
        if name.anchor or ".." in name.parts:
            raise file_error(path, f"the zip would write outside its folder ({member.filename!r}).")
        if member.flag_bits & 1:
            raise file_error(path, f"the zip has a password. {instead}")
        if not member.filename.endswith(("/", "\\")):
            if Path(*name.parts) in files:
                raise file_error(path, f"the zip holds two files named {member.filename!r}.")
            files[Path(*name.parts)] = member
    return files


def _extract(archive: zipfile.ZipFile, members: dict[Path, zipfile.ZipInfo], folder: Path) -> None:
    """Write the folder under another name first, so that an interrupted run leaves no half of it."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        partial = Path(scratch, "files")
        partial.mkdir()
        for name, member in members.items():
            (partial / name).parent.mkdir(parents=True, exist_ok=True)
            with archive.open(member) as source, (partial / name).open("wb") as target:
                shutil.copyfileobj(source, target)
        try:
            partial.rename(folder)
        except OSError:
            if not folder.is_dir():  # Otherwise another run got there first.
                raise
