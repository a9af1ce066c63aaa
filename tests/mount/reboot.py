"""reboot.py JOURNAL BOOT_ID: makes a journal look as if it had been written during that boot."""
import re
import sys
from pathlib import Path


def fnv1a(data):
    value = 0xCBF29CE484222325
    for byte in data:
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return b"%016x" % value


def reseal(match):
    batch = b"\\begin " + sys.argv[2].encode() + b"\n" + match[1]
    return batch + fnv1a(batch)


journal = Path(sys.argv[1])
journal.write_bytes(re.sub(rb"\\begin .*?\n(.*?\\commit )\w{16}", reseal, journal.read_bytes(), flags=re.S))
