"""Unpacking archives of spectra within limits."""

import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import IO

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
MAX_MEMBERS = 500_000
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError, RuntimeError, OSError)


def unpack(archive: Path, folder: Path, max_bytes: float) -> None:
    """Write the archive's plain files into an empty folder. Both formats stop a member at its stated size."""
    total = 0
    try:
        for count, (name, size, content) in enumerate(_members(archive), 1):
            total += size
            if total > max_bytes or count > MAX_MEMBERS:
                msg = (
                    f"{archive} unpacks to more than {max_bytes:,.0f} bytes or {MAX_MEMBERS:,} files. "
                    "If that is as it should be, unpack it first or raise max_archive_bytes."
                )
                raise ValueError(msg)
            inner = PureWindowsPath(name)  # knows both kinds of slash, and drives
            if inner.anchor or ".." in inner.parts:
                msg = f"{archive} holds {name!r}, which would unpack outside its folder. It was not read."
                raise ValueError(msg)
            if content is not None:
                target = folder.joinpath(*inner.parts)
                target.parent.mkdir(parents=True, exist_ok=True)
                with content, target.open("xb") as file:
                    shutil.copyfileobj(content, file)
    except _DAMAGE as error:
        msg = f"{archive} cannot be unpacked ({error}). Copy it again, or unpack it first."
        raise ValueError(msg) from error


def _members(archive: Path) -> Iterator[tuple[str, int, IO[bytes] | None]]:
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            for info in zipped.infolist():
                yield info.filename, info.file_size, None if info.is_dir() else zipped.open(info)
    else:
        with tarfile.open(archive) as tar:
            for member in tar:
                if not (member.isfile() or member.isdir()):
                    msg = (
                        f"{archive} holds the link {member.name!r}, which may lead outside its folder. Pack real files."
                    )
                    raise ValueError(msg)
                yield member.name, member.size, tar.extractfile(member)
