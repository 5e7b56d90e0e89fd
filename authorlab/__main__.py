"""Run the command line as `python -m authorlab`."""

from authorlab.cli import main

raise SystemExit(main())
