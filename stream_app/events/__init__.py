"""Typed events and their wire form."""

from stream_app.events.inputs import (
    DEFAULT_GRAPH,
    MAX_TEXT,
    AbortUpdate,
    Configure,
    Defaults,
    DeleteGraph,
    Edge,
    Event,
    GraphEvent,
    GraphUpdate,
    Label,
    Limits,
    Query,
    Rebuild,
    Report,
)
from stream_app.events.outputs import ClassScore, Mistakes, Output, Prediction, Rejected, SpineRecord
from stream_app.events.wire import Invalid, decode, decode_output, encode

__all__ = [
    "DEFAULT_GRAPH",
    "MAX_TEXT",
    "AbortUpdate",
    "ClassScore",
    "Configure",
    "Defaults",
    "DeleteGraph",
    "Edge",
    "Event",
    "GraphEvent",
    "GraphUpdate",
    "Invalid",
    "Label",
    "Limits",
    "Mistakes",
    "Output",
    "Prediction",
    "Query",
    "Rebuild",
    "Rejected",
    "Report",
    "SpineRecord",
    "decode",
    "decode_output",
    "encode",
]
