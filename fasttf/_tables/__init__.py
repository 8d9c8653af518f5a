"""Table files for the command line. PyArrow reads and writes them, and DuckDB finds separators."""

from fasttf._extras import require

require("pyarrow", "tables")
require("duckdb", "tables")
