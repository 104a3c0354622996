"""The frozen app's entry: `bpe-studio`, or one of its child processes."""

import sys
from importlib import import_module

from bpe_studio import cli, machine

if sys.argv[1:2] == [machine.CHILD_OPTION]:
    del sys.argv[:2]  # The rest is what `python -m` would give the module.
    import_module(sys.argv[0]).main()
else:
    sys.exit(cli.main())
