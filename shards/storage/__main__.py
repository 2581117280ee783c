"""Copy one object of a bucket to stdout, for a process that cannot use the client itself, such as a forked one."""

import signal
import sys

from ..base.errors import PatchtrailError
from .bucket import BucketStore

signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # the reader may stop early
try:
    sys.stdout.buffer.writelines(BucketStore(sys.argv[1]).download(""))
except PatchtrailError as error:
    sys.exit(f"patchtrail: {error}")
