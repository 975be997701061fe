"""The report as one HTML file that needs nothing else, and runs nothing."""

import base64
from pathlib import Path

import jinja2

from hub.proof.report import Report

_PICTURE_BUDGET = 30_000_000
"""Bytes. Pictures of faulty pages are taken first."""


def write_document(report: Report, folder: Path) -> Path:
    embedded = {}
    room = _PICTURE_BUDGET
    for picture in sorted(report.pictures, key=lambda picture: not picture.faulty):
        data = Path(picture.file).read_bytes()
        if len(data) <= room:
            embedded[picture.file] = base64.b64encode(data).decode()
            room -= len(data)
    source = Path(__file__).with_name("report.html").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    file = folder / "report.html"
    file.write_text(template.render(report=report, embedded=embedded), "utf-8", errors="replace")
    return file
