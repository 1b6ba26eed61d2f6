"""The command line. A command turns its flags into one call below this package, and prints.

- `main` parses the line, runs one command, and turns its failure into an exit status.
- `flags/` holds the flags that several commands share, and `broker` those that name a cluster.
- `terminal` prints messages, tables and progress.
- Every other file is the command of that name; `graph_build` is `spinestream graph build`.

A command's module has a docstring, which is its help, an `EXAMPLE`, `add_arguments(parser)` and
`run(args)`. It imports numerical libraries and Faust inside `run`, so that help is quick.
"""
