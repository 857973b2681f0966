"""DuckDB reads the same rows from NAME.parquet, NAME.jsonl and NAME.csv, with the right types.

usage: tables.py NAME
"""

import json
import sys
from pathlib import Path

import duckdb

TYPES = {
    "BIGINT": "status depth attempts bytes ttfb_ms total_ms second_total_ms warc_offset warc_length "
    "original_warc_offset original_warc_length dns_ms connect_ms tls_ms dom_warc_offset dom_warc_length words",
    "VARCHAR[]": "opt_outs",
    "DOUBLE": "priority",
    "BOOLEAN": "truncated noindex rendered",
    "TIMESTAMP WITH TIME ZONE": "fetched_at original_fetched_at",
}


def main(name: str) -> None:
    rows = [json.loads(line) for line in Path(f"{name}.jsonl").read_bytes().splitlines()]
    expected = dict.fromkeys(rows[0], "VARCHAR") | {field: of for of, names in TYPES.items() for field in names.split()}
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})

    def types(extension: str) -> dict[str, str]:
        return {column[0]: column[1] for column in database.sql(f"describe from '{name}.{extension}'").fetchall()}

    assert list(types("parquet").items()) == list(expected.items()), types("parquet")
    assert list(types("csv")) == list(expected)
    guessed = types("jsonl")
    for field in ["url", "title", "status", "bytes", "priority", "noindex"]:
        assert guessed[field] == expected[field], (field, guessed[field])

    # CSV puts a quote before a text that looks like a formula, and has no lists.
    in_csv = expected | {"opt_outs": "VARCHAR"}
    for fields, source in [
        ("*", f"read_json('{name}.jsonl', columns = {expected})"),
        ("* exclude (text, title, opt_outs)", f"read_csv('{name}.csv', header = true, columns = {in_csv})"),
    ]:
        both = f"select {fields} from {source} intersect all select {fields} from '{name}.parquet'"
        for query in [both, f"from {source}", f"from '{name}.parquet'"]:
            assert database.sql(f"select count(*) from ({query})").fetchall() == [(len(rows),)], query


if __name__ == "__main__":
    main(*sys.argv[1:])
