"""The public names of `stream_app`, under the name that the product is installed by."""

from typing import TYPE_CHECKING

import stream_app

if TYPE_CHECKING:
    from stream_app import *  # noqa: F403
    from stream_app import RiverClassifier as RiverClassifier
else:
    __all__ = stream_app.__all__

    def __getattr__(name: str) -> object:
        if name not in (*__all__, "RiverClassifier"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(stream_app, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
