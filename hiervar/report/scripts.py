"""The page's JavaScript: DataTables as the package itables ships it, BokehJS as bokeh does, and our own modules."""

from base64 import b64encode
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path


def chart_library() -> list[str]:
    """Return BokehJS, which is made to stand in a script element as it is."""
    names = ("bokeh.min.js", "bokeh-api.min.js")
    return [_shipped("bokeh", f"server/static/js/{name}").decode() for name in names]


def import_map() -> dict[str, dict[str, str]]:
    """Return every module as a data URL under its name, by which modules import each other within the one file."""
    ours = (files("hiervar.report") / "templates" / "scripts").iterdir()
    sources = {file.name.removesuffix(".js"): file.read_bytes() for file in ours if file.name.endswith(".js")}
    sources["datatables"] = _shipped("itables", "html/dt_bundle.js")
    urls = {name: f"data:text/javascript;base64,{b64encode(sources[name]).decode()}" for name in sorted(sources)}
    return {"imports": urls}


def _shipped(package: str, path: str) -> bytes:
    """Read a package's file without the seconds that importing it would take."""
    return Path(str(distribution(package).locate_file(f"{package}/{path}"))).read_bytes()
