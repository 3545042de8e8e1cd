"""Keeps compiled kernels on disk, in place of Numba's own files.

Numba trusts what it reads from its cache, fails if it cannot write there, and misses a change to a
helper in another file. Here each kernel is one file with a checksum, in a folder named for all the
sources. A file that is missing, damaged or cannot be written only means that the kernel compiles.
"""

import hashlib
import os
import pickle
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core.serialize import dumps

from apportion.atomic import write_atomically

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_DIGITS = 16  # Of a hash, in a name.
# Other versions' folders stay while they are in use, as they are beside a second installation.
_OTHERS_KEPT, _KEPT_SECONDS = 3, 7 * 24 * 3600
LOCK = ".lock"


def _folder() -> Path:
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("apportion")
    return Path(root, hashlib.sha256(numba.__version__.encode() + sources).hexdigest()[:_DIGITS])


FOLDER = _folder()


class _Files:
    """Of one function. It stands in for Numba's `IndexDataCacheFile`, whose keys hold the types of
    the arguments and the processor."""

    def __init__(self, name: str) -> None:
        self._name = name

    def _path(self, key: object) -> Path:
        return FOLDER / f"{self._name}.{hashlib.sha256(repr(key).encode()).hexdigest()[:_DIGITS]}"

    def read(self, key: object) -> bytes | None:
        with suppress(OSError):
            content = self._path(key).read_bytes()
            checksum, compiled = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
            return compiled if hashlib.sha256(compiled).digest() == checksum else None
        return None

    def load(self, key: object) -> Any:
        compiled = self.read(key)
        return compiled and pickle.loads(compiled)

    def save(self, key: object, kernel: object) -> None:
        compiled = dumps(kernel)
        with suppress(OSError):
            open_folder()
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
    cache = type("KernelCache", (numba_cache,), {"_impl_class": impl})(dispatcher.py_func)
    cache._cache_file = _Files(cache._impl.filename_base)
    dispatcher._cache = cache


def holds(kernel: Any) -> bool:
    """Whether it is loaded, or has a whole file for this version and processor."""
    if (types := kernel.argument_types) in kernel.overloads:
        return True
    key = kernel._cache._index_key(types, kernel.targetctx.codegen())
    return kernel._cache._cache_file.read(key) is not None


def open_folder() -> bool:
    """Whether kernels can be stored. Making the folder removes those of versions no longer used."""
    with suppress(OSError):
        FOLDER.mkdir(parents=True)
        others = [path for path in FOLDER.parent.glob("[0-9a-f]" * _DIGITS) if path != FOLDER]
        others.sort(key=lambda path: -path.stat().st_mtime)
        for rank, path in enumerate(others):
            if rank >= _OTHERS_KEPT or time.time() - path.stat().st_mtime > _KEPT_SECONDS:
                shutil.rmtree(path, ignore_errors=True)
    return FOLDER.is_dir() and os.access(FOLDER, os.W_OK)


def mark_used() -> None:
    with suppress(OSError):
        os.utime(FOLDER)
