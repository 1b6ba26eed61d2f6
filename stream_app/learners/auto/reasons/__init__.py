"""Why a class has its score: parts that add up to it, named details, and the weightiest labels.

`accounts` puts an account together. `what_if` scores a vertex with some topics at their usual
values, which `background` supplies; `feature_effects` takes the network and naive Bayes apart by
feature. `shares` divides the score among the topics, and `sentences` says what is so of each.
"""

from stream_app.learners.auto.reasons.accounts import Blended, of_classifier, of_ranker

__all__ = ["Blended", "of_classifier", "of_ranker"]
