"""The default learner: blocks of evidence, a model that weighs them, and a guard.

    walk from a vertex ─► evidence, in named columns ─► linear model ─► blend ─► guard ─► answer

`learner` puts the parts together, as the graph's labelling asks. `classifier` gives each class a
probability, in a `table`, to which its `trees` make a `correction`. `ranker` scores likeness to the
confirmed cases, and `surrounding` gives a floor to the score of a vertex among many of them.
`sample_check` and `fair_sample` decide whether cases may be taken for a fair sample.

`serving` turns a table into an answer, under the `guard`, and `reasons` accounts for it. `topics`
says what each column is about, and `named_columns` hands the columns to a model of the user's own.
`reading` shares many vertices among the cores.

`evidence` has one block a file. `models` has what is fitted, `training` chooses the examples, and
`features` reads the features around a vertex.
"""

from stream_app.learners.auto.guard import GUARD_SLACK
from stream_app.learners.auto.learner import Auto

__all__ = ["GUARD_SLACK", "Auto"]
