"""The commit protocol, free of I/O: what is written to Kafka, and what a reader makes of it.

- `journal`: the journal's records, and the high-water marks by which repeated events are dropped.
- `progress`: how far a reader of a journal partition has come, and imports of graphs.
- `partition`: an engine that follows one journal partition.
- `checkpoints`: that state in the changelog topic, and the steps of a commit.
- `pieces`: large graph updates, cut to fit in records.

For the user's own topics, which are read through a mapping:

- `source_cursor`: turns their records into journal records.
- `positions`: how far each graph has read them.
- `saved_positions` and `resumption`: those positions in an export, and after an import.
- `loss`: records that retention deleted before they were read.
"""
