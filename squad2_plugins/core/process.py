"""Process-wide settings. Commands apply them at startup; importing a module never does."""

import ctypes
import mmap
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
_HUGE_PAGE_RESERVE_BYTES = 2**30


def disable_malloc_trim() -> None:
    """Make glibc reuse large blocks. By default it mmaps each one, and the page faults cost more than the compute."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def trim_heap() -> None:
    """Return free heap pages to the operating system, to limit fragmentation in a long job."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def reserve_huge_pages() -> None:
    """Mark the heap's next gigabyte for transparent huge pages, which make the backward pass miss the TLB less often.

    It reserves address space, not memory, and lasts from `disable_malloc_trim` until `trim_heap`.
    """
    if platform.libc_ver()[0] == "glibc":
        libc, size = ctypes.CDLL(None), ctypes.c_size_t(_HUGE_PAGE_RESERVE_BYTES)
        libc.malloc.restype = ctypes.c_void_p
        if address := libc.malloc(size):
            libc.madvise(ctypes.c_void_p(address - address % mmap.PAGESIZE), size, mmap.MADV_HUGEPAGE)
            libc.free(ctypes.c_void_p(address))


def get_cpu_count() -> int:
    return os.process_cpu_count() or 1
