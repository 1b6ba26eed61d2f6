"""The worker: a Faust app whose agents journal the inputs, apply the journal and recompute spines.

Every acknowledged input changes state exactly once. Every output arrives at least once, and a repeat is identical.
"""
