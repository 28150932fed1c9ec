"""A secret that was typed on the command line is taken off it, where libraries and `ps` would find it."""

import ctypes
import os
import sys

from tfx_linear.spec.errors import without_secrets


def take_arguments() -> list[str]:
    arguments = sys.argv[1:]
    sys.argv[:] = map(without_secrets, sys.argv)
    typed, shown = (os.fsencode("\0".join(words)) for words in (sys.orig_argv, map(without_secrets, sys.orig_argv)))
    if shown != typed:
        start = ctypes.c_void_p.in_dll(ctypes.CDLL(None), "program_invocation_name")  # The C library's argv[0].
        if ctypes.string_at(start, len(typed)) == typed:
            ctypes.memmove(start, shown.ljust(len(typed), b"\0"), len(typed))
    return arguments
