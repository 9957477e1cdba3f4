"""Say what a file is from its first bytes, when it is not what its name promises."""

from pathlib import Path

_HDF5 = b"\x89HDF\r\n\x1a\n"
_UNPACK = "; unpack it, and open what it holds"
_DOWNLOAD = "; download the file itself"
# The offset and the bytes, in lower case.
_KINDS = {
    (0, b"pk\x03\x04"): f"a zip archive{_UNPACK}",
    (257, b"ustar"): f"a tar archive{_UNPACK}",
    (0, b"7z\xbc\xaf"): f"a 7z archive{_UNPACK}",
    (0, b"\x1f\x8b"): f"compressed with gzip{_UNPACK}",
    (0, b"bzh"): f"compressed with bzip2{_UNPACK}",
    (0, b"\xfd7zxz"): f"compressed with xz{_UNPACK}",
    (0, b"\x28\xb5\x2f\xfd"): f"compressed with zstd{_UNPACK}",
    (0, b"version https://git-lfs"): "a Git LFS pointer; fetch the file itself with git lfs pull",
    (0, b"<!doctype html"): f"a web page{_DOWNLOAD}",
    (0, b"<html"): f"a web page{_DOWNLOAD}",
    (0, b"<?xml"): f"XML, such as a server's refusal{_DOWNLOAD}",
    (0, b"\x93numpy"): "a NumPy array; save it with h5py, as the data sets 'images' and 'labels' of an .h5 file",
    (0, _HDF5.lower()): "an HDF5 file; give it a name that ends in .h5",
}


def what_it_is(file: Path) -> str | None:
    """The end of a sentence that begins "it is", with what to do about it."""
    try:
        with file.open("rb") as stream:
            head = stream.read(512).lower()
    except OSError:
        return None
    if head.startswith(b"pk") and b".npy" in head:
        return _KINDS[0, b"\x93numpy"].replace("a NumPy array; save it", "an archive of NumPy arrays; save them")
    return next((kind for (start, mark), kind in _KINDS.items() if head.startswith(mark, start)), None)
