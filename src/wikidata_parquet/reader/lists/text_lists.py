"""Takes names, titles or identifiers from a user's list or table."""

from wikidata_parquet.errors import UserError
from wikidata_parquet.reader.lists.sheets import read_sheet
from wikidata_parquet.reader.lists.tables import column_name, places_named, split_lines
from wikidata_parquet.reader.lists.user_files import UserFile

_TABLE_ENDINGS = (".csv", ".tsv")


def read_texts(file: UserFile, column: str | None = None) -> list[str | None]:
    """Returns each line that is not blank, or the cell of each row in one column of a table with a header."""
    if column is None and file.frame is None and not file.name.lower().endswith(_TABLE_ENDINGS):
        return [line for line in split_lines(file.text())[0] if line.strip()]
    if file.frame is None and not file.text().strip():
        return []
    sheet = read_sheet(file, column)
    names = list(map(column_name, sheet.headings))
    if column is None or not places_named(column, names):
        raise UserError(
            f"{file.name} is read as a table, whose first row is {', '.join(names):.300}. Choose one of those "
            "with --column NAME. If it has just a query on each line, give it on standard input, without --column."
        )
    return sheet.texts(column).to_list()
