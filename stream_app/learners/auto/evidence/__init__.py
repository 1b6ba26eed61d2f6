"""The kinds of evidence that `auto` reads from edges and labels, one a module.

Each has a NAME, the FIRST_WEIGHTS of its columns by their names, and a kernel `fill` that writes those columns for each
candidate class, from a given column on. One that remembers anything has a class with `state` and `restore`.
"""
