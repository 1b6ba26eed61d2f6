"""An engine's state on this machine: keeping it in files, and building it from a user's inputs.

State files:

- `files`: `load` and `save`. Every reader and writer of a state file comes through here.
- `store`: a state file and its write log on the disk, with the lock and the order of the syncs.
- `log`: the format of the write log, which holds a server's writes since the last save.
- `permissions`: who may read those files.

Building an engine:

- `configuration`: gives it the learners, settings and limits that a user asks for.
- `learning`: teaches one of its graphs from files.
- `server_inputs`: does both for a server, which reads its files again at each restart.
- `new_rows`: finds the rows of those files that are new since the last start.
- `intake`: the record of the rows already taken, which is saved with the graph.
- `given_rows`: gathers that record from a Python caller's batches.
"""
