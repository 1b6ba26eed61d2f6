"""The engine behind HTTP.

The engine is not thread safe, and much of a rebuild holds the interpreter's lock. So it has a process of its own, with
one thread, and the server's process only passes requests on. `process` is the server's end of that, and `turns` the
engine's. `local` and `replicated` are the two places that graphs can come from.
"""
