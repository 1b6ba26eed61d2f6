"""``python -m stream_app`` is the ``spinestream`` command."""

from stream_app.cli.main import main

raise SystemExit(main())
