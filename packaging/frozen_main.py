"""The frozen app's entry: `bpe-studio`, or the child process that compiles the kernels."""

import sys

from bpe_studio import cli, warmup

if sys.argv[1:2] == [warmup.CHILD_OPTION]:
    warmup.main()
else:
    sys.exit(cli.main())
