"""Users' own records, turned into events by a mapping. The worker and a file replay share all of it."""
