"""`python -m patchtrail.tools`, which is also how `torchrun -m` starts the command."""

from .cli import main

main()
