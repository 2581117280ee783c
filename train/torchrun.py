"""`python -m patchtrail.train.torchrun`: torchrun, but a wrong call exits with 2, so that a Job need not retry it.

torchrun itself exits with 1 whatever its ranks' codes were.
"""

import sys

from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
from torch.distributed.run import parse_args, run

from ..shards.base.errors import UsageError

if __name__ == "__main__":
    try:
        run(parse_args(sys.argv[1:]))
    except ChildFailedError as error:
        if any(failure.exitcode == UsageError.exit_code for failure in error.failures.values()):
            sys.exit(UsageError.exit_code)
        raise
