"""The default learner, in its forms, and the kinds of evidence that they weigh."""

from stream_app.learners.auto.guard import GUARD_SLACK
from stream_app.learners.auto.learner import Auto

__all__ = ["GUARD_SLACK", "Auto"]
