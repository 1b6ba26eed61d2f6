"""Lets River's evaluation take a class that has its methods, without importing River."""

import sys


def register_classifier(kind: type) -> None:
    """River's metrics take only a `Classifier`. If River is in use, make this class one."""
    river_base = sys.modules.get("river.base")
    if river_base is not None:
        river_base.Classifier.register(kind)
