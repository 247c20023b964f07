"""Exits 1 unless CUDA finds a card. `make test-gpu` runs it before it installs anything."""

import ctypes
import sys


def lack():
    """Return what is missing, if anything."""
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "NVIDIA's driver is not installed"
    found = ctypes.c_int()
    if code := cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(found)):
        return f"CUDA does not start (error {code})"
    return None if found.value else "CUDA finds none"


if __name__ == "__main__" and (why := lack()):
    sys.exit(f"These tests need an NVIDIA GPU, but {why}.")
