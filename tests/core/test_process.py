import platform
import subprocess
import sys
from pathlib import Path

import pytest

# After each call, it prints whether a new 64 MB block is marked for huge pages, and the resident megabytes.
SCRIPT = r"""
import ctypes, mmap, re
from pathlib import Path
from squad2_plugins.core.process import disable_malloc_trim, reserve_huge_pages, trim_heap

libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p
for function in disable_malloc_trim, reserve_huge_pages, trim_heap, reserve_huge_pages:
    function()
    address = libc.malloc(2**26) + 2**25
    for start, end, flags in re.findall(r"(?ms)^(\w+)-(\w+) .*?^VmFlags:(.*?)$", Path("/proc/self/smaps").read_text()):
        if int(start, 16) <= address < int(end, 16):
            print("hg" in flags.split(), int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE >> 20)
"""


@pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc" or not Path("/sys/kernel/mm/transparent_hugepage").is_dir(),
    reason="needs glibc and transparent huge pages",
)
def test_reserve_huge_pages_marks_later_allocations_without_using_memory():
    output = subprocess.check_output([sys.executable, "-c", SCRIPT], env={"PYTHONPATH": ":".join(sys.path)}, text=True)
    is_marked, resident_megabytes = zip(*map(str.split, output.splitlines()), strict=True)
    assert is_marked == ("False", "True", "False", "True")
    assert max(map(int, resident_megabytes)) < 200
