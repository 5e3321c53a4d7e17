"""`python -m bvsym`."""

from bvsym.cli.main import main

raise SystemExit(main())
