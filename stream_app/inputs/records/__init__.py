"""Users' own records, turned into events by a mapping, for the worker and for a replay alike.

- `mapping` reads a mapping file, and `expressions` compiles and evaluates its JMESPath. `paths`
  compiles the plain expressions further, to functions.
- `mapper` turns one record into events, within the limit on work that `budget` keeps. `rules`
  makes each event, and `fields` checks each value that goes into it.
- `mapping_warnings` notices the mistakes in a mapping that reject no record.
- `decoding` reads a topic's values and keys, with `json_decoder` or as Avro. `values` has the typed
  fields that both formats share.
- `framing` finds a record's schema id, `registry` fetches Avro schemas, `avro` parses them, and
  `avro_decoder` reads the values.
- `merge` puts the records of several partitions in time order.
- `files` reads records from files instead of topics.
"""
