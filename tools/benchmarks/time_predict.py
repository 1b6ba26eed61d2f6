"""Times `predict_many` on the files in a folder. Any release can run this, as a script.

It prints the wall and processor seconds, and writes the predictions beside the files.
"""

import sys
import time
from pathlib import Path

from pyarrow import parquet

from stream_app import Predictor


def main(folder: Path) -> None:
    edges = parquet.read_table(folder / "edges.parquet")
    model = Predictor(edges, learners=["auto"])
    known = parquet.read_table(folder / "known.parquet").to_pydict()
    model.learn_many(dict(zip(known["vertex"], known["label"], strict=True)))
    some = edges["source"][:10_000].to_pylist()
    model.predict_many(some, frame="pyarrow")  # so that all is loaded and compiled
    start = time.perf_counter()
    processor_start = time.process_time()
    predicted = model.predict_many(frame="pyarrow")
    print(time.perf_counter() - start, time.process_time() - processor_start)
    parquet.write_table(predicted, folder / "predicted.parquet")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
