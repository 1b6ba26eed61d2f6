"""What the page and the terminal show, built from output events, wherever those come from.

- `dashboard`: the latest state of every graph, in bounded memory.
- `panel`: one graph's part of it.
- `rejections`: rejected inputs, grouped by cause.
- `by_name`: what is remembered of the graphs that have no panel.
- `duplicates`: drops the outputs that a worker writes again after a failover.
- `page_state`: the dashboard as the JSON that the page draws.
- `terminal`: the dashboard as a live table.
"""
