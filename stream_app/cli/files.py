"""A flag that names a file, and may be given again to name more."""

import argparse
from typing import Any


class MoreFiles(argparse.Action):
    """Stores the path, or a tuple of paths once the flag is repeated."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, option_string: Any = None) -> None:
        earlier = getattr(namespace, self.dest)
        paths = () if earlier is None else earlier if isinstance(earlier, tuple) else (earlier,)
        if values in paths:
            raise argparse.ArgumentError(self, f"{values} is given twice")
        setattr(namespace, self.dest, (*paths, values) if paths else values)
