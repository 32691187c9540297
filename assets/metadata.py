"""Tables and pictures for the UI. Column names and cells go in as table cells, never as Markdown."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import dagster as dg
import pyarrow.parquet as pq

from tabunite.bench.cache.home import Home
from tabunite.bench.results import views
from tabunite.bench.steps.filenames import tables_of
from tabunite.datasets.catalog import Dataset

_PREVIEW_ROWS = 5


def show_rows(home: Home, dataset: Dataset, name: str, path: Path) -> dict[str, Any]:
    """Give the table at `path` a view, or each of many tables, and describe them for the UI."""
    if not dataset.is_related:
        views.add_table(home, f"{dataset.name}_{name}", path)
        # A sample of a private table has yet to pass the gate, and a control's is made of real cells.
        return describe_table(path, with_rows=not dataset.is_private)
    rows = []
    for own_name, file in tables_of(path).items():
        view = views.add_table(home, f"{dataset.name}_{name}_{file.name.split('.')[1]}", file)
        with pq.ParquetFile(file) as stored:
            columns = ", ".join(stored.schema_arrow.names)
            rows.append(
                {"table": own_name, "rows": stored.metadata.num_rows, "columns": columns, "view": view}
            )
    return {"tables": table(rows), "dagster/row_count": sum(row["rows"] for row in rows)}


def describe_table(path: Path, *, with_rows: bool) -> dict[str, Any]:
    with pq.ParquetFile(path) as file:
        columns = [dg.TableColumn(field.name, str(field.type)) for field in file.schema_arrow]
        found = {
            "dagster/row_count": file.metadata.num_rows,
            "dagster/column_schema": dg.TableSchema(columns),
        }
        if with_rows:
            found["preview"] = table(next(file.iter_batches(_PREVIEW_ROWS)).to_pylist())
    return found


def table(rows: Sequence[Mapping[str, Any]]) -> dg.TableMetadataValue:
    records = [
        dg.TableRecord({name: "" if cell is None else str(cell) for name, cell in row.items()})
        for row in rows
    ]
    return dg.MetadataValue.table(records, dg.TableSchema([dg.TableColumn(name) for name in rows[0]]))


def loss_curve(curve: Sequence[Sequence[float]]) -> dg.MarkdownMetadataValue:
    """Drawn as bare SVG, since importing a plotting library would cost more than a whole cached step."""
    last_step, losses = curve[-1][0], [loss for _, loss in curve]
    low, high = min(losses), max(losses)
    points = " ".join(
        f"{60 + 400 * step / last_step:.1f},{180 - 165 * (loss - low) / (high - low or 1):.1f}"
        for step, loss in curve
    )
    svg = f"""<svg xmlns="http://www.w3.org/2000/svg" width="480" height="210" font-family="sans-serif"
        font-size="12" text-anchor="end"><rect width="480" height="210" fill="white"/>
        <path d="M60 10V185H465" fill="none" stroke="gray"/>
        <polyline points="{points}" fill="none" stroke="#4f43dd" stroke-width="2"/>
        <text x="54" y="20">{high:.4g}</text><text x="54" y="100">loss</text>
        <text x="54" y="184">{low:.4g}</text><text x="465" y="202">step {last_step:,}</text></svg>"""
    return _image("loss", "svg+xml", svg.encode())


def picture(png: Path) -> dg.MarkdownMetadataValue:
    return _image(png.stem, "png", png.read_bytes())


def _image(name: str, kind: str, content: bytes) -> dg.MarkdownMetadataValue:
    return dg.MetadataValue.md(f"![{name}](data:image/{kind};base64,{base64.b64encode(content).decode()})")
