"""Turns the bytes of a text file into text, however an editor saved them."""

import codecs
from json import detect_encoding


def encoding_of(data: bytes) -> str:
    """Return the codec that decodes `data` and encodes it back to the same bytes, byte order mark included.

    If none does, it is UTF-8, whose error then says where the file is damaged.
    """
    from charset_normalizer import from_bytes  # Commands that read no workspace file are spared the import.

    # With nothing to sample, the library takes the first of these that fits every byte. Left to its
    # statistics, it reads short files as Chinese, and `½` as `Â½`.
    candidates = [detect_encoding(data).removesuffix("-sig"), "cp1252"]
    match = from_bytes(
        data, cp_isolation=candidates, steps=1, chunk_size=0, preemptive_behaviour=False
    ).best()
    name = codecs.lookup(match.encoding).name if match else "utf-8"
    if name in ("utf-16", "utf-32"):  # These would write back in this machine's byte order.
        return f"{name}-le" if data.startswith(codecs.BOM_LE) else f"{name}-be"
    return name


def decode_leniently(data: bytes) -> str:
    """Return the text of a file that may be cut short, or that two programs wrote in two encodings.

    No one codec fits a Windows editor's `log.md` once the station has added a line in UTF-8.
    """
    return data.decode(detect_encoding(data), errors=_AS_WINDOWS_1252)


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", errors="replace"), error.end


_AS_WINDOWS_1252 = "openstation-windows-1252"
codecs.register_error(_AS_WINDOWS_1252, _as_windows_1252)
