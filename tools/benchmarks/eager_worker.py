"""Run `spinestream` with less rest between large checkpoints, so that a short run sees several."""

import sys

from stream_app.cli.main import main
from stream_app.kafka.worker import applier

if __name__ == "__main__":
    applier._CHECKPOINT_SPACING = 1
    sys.exit(main())
