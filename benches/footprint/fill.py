"""Runs in a throwaway system, and adds empty files until it has as many as the argument says."""

import os
import subprocess
import sys
import tempfile

PER_FOLDER = 100

present = len(subprocess.check_output(["find", "/", "-xdev", "-type", "f", "-printf", "."]))
top = tempfile.mkdtemp(dir="/srv")
for number in range((int(sys.argv[1]) - present) // PER_FOLDER):
    folder = f"{top}/{number // PER_FOLDER}/{number}"
    os.makedirs(folder)
    for name in range(PER_FOLDER):
        os.mknod(f"{folder}/{name}")
