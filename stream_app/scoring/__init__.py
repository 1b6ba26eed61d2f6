"""How well the learners do.

- `mistake_counts` counts one learner's trials and mistakes as they happen.
- `rank_percentiles` follows how high new cases had been ranked, where only cases are labelled.
- `quality` measures a finished run: F1, calibration and average precision.
- `bounds` measures a labelling's cut, and gives the papers' mistake bounds for it.
- `leaks` finds features that give the labels away.
"""
