"""`python -m bpe_studio` is `bpe-studio`."""

import sys

from bpe_studio.cli import main

if __name__ == "__main__":
    sys.exit(main())
