"""What the features of a vertex and of its neighbours say about its class."""

from stream_app.learners.auto.features.evidence import FeatureEvidence

__all__ = ["FeatureEvidence"]
