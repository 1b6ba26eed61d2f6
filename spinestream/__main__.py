"""`python -m spinestream` is the `spinestream` command."""

from stream_app.cli.main import main

raise SystemExit(main())
