"""The HTTP server and the live views: `spinestream serve` and `spinestream watch`.

What the commands call:

- `serve`: answers look-ups and takes writes, for graphs from files or a replica of a cluster.
- `watch`: follows the workers' outputs, as the page, a terminal table or JSON Lines.

The one server, which both use:

- `server`: builds the HTTP application and listens.
- `access`: the address, the token rule, and the checks of `Host` and `Origin`.
- `connections`: the caps on connections and on idle clients.
- `errors`, `responses`: HTTP errors, and JSON responses.
- `page_files`: serves `page/`, the page's HTML, CSS and scripts.
- `dashboard/`: what the page and the table show.

What `serve` adds. A request goes from `api/` to `host/`, and a write goes through `backends/`:

- `api/`: the routes, and the OpenAPI document.
- `backends/`: where graphs come from, and where writes are stored.
- `host/`: the engine process.
- `replies`, `receipts`: the types of the API's replies, and building the reply to a write.
"""
