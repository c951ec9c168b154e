"""The signature file: a zip of one JSON document, arrays in `.npy` form, and their checksums."""

import hashlib
import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from omicsig._core.arrays import Values
from omicsig._core.files import PathLike, replacing
from omicsig.signature._content import Content
from omicsig.signature._encoding import NUMERIC, decode, encode

FORMAT, VERSION = "omicsig signature", 1
DOCUMENT, CHECKSUMS = "signature.json", "SHA256SUMS"
MAX_BYTES = 2**28
DOCUMENT_SHARE = 8  # parsed JSON takes many times its size, so it may fill only an eighth of the limit
# What zipfile, json and NumPy raise on bytes that are not what they should be, and decoding on wrong fields.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError, OverflowError)
_WRONG_FIELDS = (ValueError, TypeError, LookupError, AttributeError)


class _Refusal(Exception):
    """The end of a sentence that starts with the file's name."""


def write(content: Content, path: PathLike) -> None:
    document, arrays = encode(content)
    document = {"format": FORMAT, "version": VERSION} | document
    members = {DOCUMENT: json.dumps(document, indent=1, allow_nan=False).encode()}
    for number, array in enumerate(arrays):
        buffer = io.BytesIO()
        np.save(buffer, array, allow_pickle=False)
        members[f"arrays/{number}.npy"] = buffer.getvalue()
    members[CHECKSUMS] = _checksums(members)
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, data in members.items():  # with no date, so that one signature is always the same bytes
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=1)


def read(path: PathLike, max_bytes: int) -> Content:
    with Path(path).open("rb") as file:
        try:
            if file.read(2) != b"PK":
                raise _Refusal("is not a signature file: it is not a zip archive, as Signature.save writes")
            with zipfile.ZipFile(file) as archive:
                return _unpack(archive, max_bytes)
        except _Refusal as refusal:
            msg = f"{path} {refusal}."
            raise ValueError(msg) from None
        except _DAMAGE as error:
            msg = f"{path} is damaged or cut short ({error}). Copy it again from the original."
            raise ValueError(msg) from None
        except _WRONG_FIELDS as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            msg = f"{path} is not a valid signature file: {cause}"
            raise ValueError(msg) from None


def _unpack(archive: zipfile.ZipFile, max_bytes: int) -> Content:
    names = sorted(entry.filename for entry in archive.infolist() if not entry.is_dir())
    if DOCUMENT not in names:
        raise _Refusal(f"is not a signature file: it is a zip archive with no {DOCUMENT}")
    _require_small(archive, max_bytes)
    members = {DOCUMENT: _member(archive, DOCUMENT)}
    document = json.loads(members[DOCUMENT])
    _require_known(document)
    array_names = [f"arrays/{number}.npy" for number in range(len(names) - 2)]
    if names != sorted([DOCUMENT, CHECKSUMS, *array_names]):
        raise _Refusal("was changed after it was saved: files were added to it or taken out")
    members |= {name: _member(archive, name) for name in array_names}
    if _member(archive, CHECKSUMS) != _checksums(members):
        raise _Refusal("was changed after it was saved: its checksums do not match. Use the original")
    return decode(document, [_array(members.pop(name)) for name in array_names])


def _require_small(archive: zipfile.ZipFile, max_bytes: int) -> None:
    size = sum(entry.file_size for entry in archive.infolist())
    needed = max(size, archive.getinfo(DOCUMENT).file_size * DOCUMENT_SHARE)
    if needed > max_bytes:
        raise _Refusal(
            f"is too large: it unpacks to {size:,} bytes, and the size limit is {max_bytes:,}, of which "
            f"1/{DOCUMENT_SHARE} for {DOCUMENT}. If you trust it, pass max_bytes={needed}"
        )


def _require_known(document: Any) -> None:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise _Refusal(f"is not a signature file: its {DOCUMENT} is of another format")
    if document["version"] != VERSION:
        raise _Refusal(
            f"has format version {document['version']!r:.20}, and this omicsig reads up to version {VERSION}. "
            "If a newer omicsig wrote it, upgrade with: pip install --upgrade omicsig"
        )


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    entry = archive.getinfo(name)
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # zipfile cannot cap the others
        raise _Refusal(f"was changed after it was saved: {name} is compressed by another method")
    with archive.open(entry) as stream:
        return stream.read(entry.file_size)  # no more than was declared, whatever the stream holds


def _checksums(members: dict[str, bytes]) -> bytes:
    return "".join(f"{hashlib.sha256(data).hexdigest()}  {name}\n" for name, data in members.items()).encode()


def _array(data: bytes) -> Values:
    array = np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
    if array.dtype.kind not in NUMERIC:
        msg = f"it holds an array of {array.dtype}, not of numbers"
        raise ValueError(msg)
    return np.asarray(array, dtype=array.dtype.newbyteorder("="), order="C")
