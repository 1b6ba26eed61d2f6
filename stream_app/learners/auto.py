"""The default learner."""

from stream_app.learners.neighbours import Neighbours


class Auto(Neighbours):
    """The neighbours' vote."""
