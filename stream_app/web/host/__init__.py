"""The engine process of `serve`, and the server's way of calling it.

The engine is not thread safe, and much of a rebuild holds the interpreter's lock. So it runs in a
process of its own, with one thread, and the server process only passes requests on.

- `process`: forks the engine process, and makes calls to it from the server.
- `messages`: the framing of those calls and their results.
- `scheduler`: shares the engine's thread between changes and look-ups.
- `base`: `EngineHost`, the object that receives the calls. It holds the graphs and answers.
- `local`, `replica`: the hosts of graphs from files, and of a copy of a cluster's.
- `neighbourhood`: chooses the neighbours that the page draws.
- `activity`: a vertex's latest interactions, and its totals.
- `recent_alerts`: the latest alerts, for a client that polls.
- `retries`: the outputs for an event that is sent again.
"""
