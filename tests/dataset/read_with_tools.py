"""Reads an export with DuckDB and Hugging Face `datasets`, and the WARCs with datatrove, as the guide does.

usage: read_with_tools.py PARQUET_GLOB WARC_FOLDER

It prints, for each tool, the URLs of the pages whose content it has read.
"""

import json
import sys
import tempfile
from glob import glob

import datasets
import duckdb
from datatrove.pipeline.readers import WarcReader


def main(shards: str, warcs: str) -> None:
    query = "SELECT url FROM read_parquet(?) WHERE text IS NOT NULL AND len(opt_outs) = 0"
    by_duckdb = [url for (url,) in duckdb.execute(query, [shards]).fetchall()]

    with tempfile.TemporaryDirectory() as cache:
        dataset = datasets.Dataset.from_parquet(sorted(glob(shards)), cache_dir=cache)
        by_datasets = [row["url"] for row in dataset if row["text"] is not None and row["opt_outs"] == []]

    documents = WarcReader(warcs, glob_pattern="*.warc.gz")()
    by_datatrove = [document.metadata["url"] for document in documents if document.text]
    print(json.dumps({"duckdb": by_duckdb, "datasets": by_datasets, "datatrove": by_datatrove}))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2])
