"""What `auto` fits.

`linear` weighs the columns of evidence, and `logistic` fits it to a sample. `network` and
`naive_bayes` turn features into such columns, and `network_store` keeps a network's weights in step
with the graph. `forest` is gradient-boosted trees as they are served; `boosting` fits them, and
`tree_growing` grows each.
"""
