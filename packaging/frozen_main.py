"""The frozen app's entry: `bpe-studio`, or one of its child processes."""

import os
import sys
from importlib import import_module

from bpe_studio import cli, machine

# The app leaves out the Hub's downloader for large files, so the Hub must not advise installing it.
os.environ["HF_HUB_DISABLE_XET"] = "1"

if sys.argv[1:2] == [machine.CHILD_OPTION]:
    del sys.argv[:2]  # The rest is what `python -m` would give the module.
    import_module(sys.argv[0]).main()
else:
    sys.exit(cli.main())
