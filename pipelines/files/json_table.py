"""A JSON file of flat objects, read as a table with a column for each key."""

from collections.abc import Generator
from dataclasses import dataclass, field, replace

from turnmark.pipelines.files.cells import cell_text
from turnmark.pipelines.files.header import Row
from turnmark.pipelines.files.json_records import JsonRecords
from turnmark.pipelines.files.json_values import check_nesting
from turnmark.pipelines.files.tables import OnBad, Table
from turnmark.schemas.errors import InputError
from turnmark.schemas.limits import MAX_COLUMNS


@dataclass(frozen=True)
class _JsonTable(Table):
    records: JsonRecords = field(kw_only=True)

    def _raw_rows(self, on_bad: OnBad) -> Generator[Row, None, None]:
        places = {name.lower(): at for at, name in enumerate(self.columns)}
        for line, _, record in self.records.read(on_bad=on_bad):
            cells = [""] * len(places)
            try:
                if not isinstance(record, dict):
                    raise InputError("a record must be an object.")
                for key, value in record.items():
                    if isinstance(value, list | dict):
                        check_nesting(value)
                    cells[places[key.strip().lower()]] = cell_text(value)
            except InputError as error:
                on_bad(error.at(self.path, line))
            else:
                yield line, cells


def json_table(records: JsonRecords) -> Table:
    """Reads the file once to learn its keys. Lists and objects read as JSON text."""
    keys: dict[str, None] = {}
    for line, _, record in replace(records, file=records.file.unwatched()).read(on_bad=lambda error: None):
        if isinstance(record, dict) and not record.keys() <= keys.keys():
            keys.update(dict.fromkeys(record))
            if len(keys) > MAX_COLUMNS:
                raise InputError(
                    f"more than {MAX_COLUMNS:,} keys, which is the limit.", records.file.path, line
                )
    if not keys:
        next(records.read(), None)  # broken JSON says so here
        raise InputError("this file holds no JSON objects.", records.file.path)
    columns = {key.strip().lower(): key.strip() for key in keys}
    return _JsonTable(records.file, list(columns.values()), 0, records=records)
