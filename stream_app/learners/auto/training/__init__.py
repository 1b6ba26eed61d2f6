"""Which examples a model learns from, and when.

The classifier's linear model learns online: by `replay` where labels last, and from `observations`
where they change. The trees, the ranker and the check of the labels are each a `gradual_fit` to
`views` of vertices. `staleness` says when a fit is due, `fresh_labels` when to keep a view, and
`sampling` which vertices to view. Between fits, `rest` spares a busy stream the checks.
"""
