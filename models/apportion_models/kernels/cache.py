"""Keeps compiled kernels on disk, in place of Numba's own files.

Numba trusts what it reads from its cache, fails if it cannot write there, and misses a change to a
helper in another file. Here each kernel is one file with a checksum, in a folder named for all the
sources. A file that is missing, damaged or cannot be written only means that the kernel compiles.
"""

import hashlib
import os
import pickle
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core.serialize import dumps

from apportion.atomic import write_atomically

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def _folder() -> Path:
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("apportion")
    return Path(root, hashlib.sha256(numba.__version__.encode() + sources).hexdigest()[:16])


FOLDER = _folder()


class _Files:
    """Of one function. It stands in for Numba's `IndexDataCacheFile`, whose keys hold the types of
    the arguments and the processor."""

    def __init__(self, name: str) -> None:
        self._name = name

    def _path(self, key: object) -> Path:
        return FOLDER / f"{self._name}.{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}"

    def load(self, key: object) -> object | None:
        with suppress(OSError):
            content = self._path(key).read_bytes()
            checksum, compiled = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
            if hashlib.sha256(compiled).digest() == checksum:
                return pickle.loads(compiled)  # type: ignore[no-any-return]
        return None

    def save(self, key: object, kernel: object) -> None:
        compiled = dumps(kernel)
        with suppress(OSError):
            FOLDER.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path(key), hashlib.sha256(compiled).digest() + compiled)


class _Locator:
    """Numba's own locators refuse a folder that cannot be written."""

    @classmethod
    def from_function(cls, function: object, source: str) -> _Locator:
        return cls()

    def ensure_cache_path(self) -> None:
        """`_Files.save` does."""

    def get_cache_path(self) -> str:
        return str(FOLDER)

    def get_source_stamp(self) -> None:
        """The folder's name covers the sources."""

    def get_disambiguator(self) -> str:
        return "kernel"


def enable_cache(dispatcher: Any, numba_cache: Any) -> None:
    """`numba_cache` is the class that Numba would use for the dispatcher's target."""
    impl = type("Impl", (numba_cache._impl_class,), {"_locator_classes": [_Locator]})
    cache = type("Cache", (numba_cache,), {"_impl_class": impl})(dispatcher.py_func)
    cache._cache_file = _Files(cache._impl.filename_base)
    dispatcher._cache = cache


def is_cached() -> bool:
    """Whether an earlier process has compiled these sources."""
    return any(FOLDER.glob("*-kernel.*"))
