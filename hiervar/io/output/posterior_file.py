"""The posterior as a compressed NetCDF file, from which some genes' effects can be read alone."""

from collections.abc import Collection
from io import BytesIO
from pathlib import Path
from typing import Any

import h5netcdf
import h5py
import numpy as np
import xarray as xr

from hiervar.core.posterior_effects import GROUPS, KEY
from hiervar.io.output.compression import deflated

CHUNK_BYTES = 1 << 20
_BY_CHUNK = ["mass", *KEY]  # xarray would copy these whole, and compress them slowly or, being text, not at all
_FILTERS = {"compression": "gzip", "compression_opts": 1, "shuffle": True}


def write_posterior(posterior: xr.DataTree, path: Path) -> None:
    """Write a file that xarray and ArviZ open as the same tree."""
    effects = {name: posterior[name].to_dataset() for name in GROUPS if name in posterior}
    effects = {name: group for name, group in effects.items() if group.sizes["row"]}
    rest = posterior.copy()
    encoding = {}
    for name, group in effects.items():
        rest[name] = others = group.drop_vars(_BY_CHUNK)
        encoding[f"/{name}"] = {str(variable): _FILTERS for variable in others.variables}
    # HDF5 crashes the process if a write fails, as on a full disk, so it writes to memory.
    memory = BytesIO()
    rest.to_netcdf(memory, engine="h5netcdf", encoding=encoding)
    with h5netcdf.File(memory, "a") as file:
        for name, group in effects.items():
            _declare(file[name], group)
    with h5py.File(memory, "r+") as file:
        for name, group in effects.items():
            for variable in _BY_CHUNK:
                _fill(file[name][variable], group[variable].to_numpy())
    path.write_bytes(memory.getbuffer())


def _declare(stored: h5netcdf.Group, effects: xr.Dataset) -> None:
    def declare(name: str, across: str, dtype: np.dtype[Any], attributes: dict[str, str]) -> None:
        width = stored.dimensions[across].size
        rows = np.clip(CHUNK_BYTES // (width * dtype.itemsize), 1, effects.sizes["row"])
        variable = stored.create_variable(name, ("row", across), dtype, chunks=(rows, width), **_FILTERS)
        variable.attrs.update(effects[name].attrs | attributes)

    declare("mass", "node", effects["mass"].dtype, {"coordinates": " ".join(KEY)})
    for name in KEY:
        stored.dimensions[f"{name}_bytes"] = max(map(len, map(str.encode, effects[name].to_numpy()))) or 1
        declare(name, f"{name}_bytes", np.dtype("S1"), {"_Encoding": "utf-8"})


def _fill(stored: h5py.Dataset, values: np.ndarray) -> None:
    """Apply `_FILTERS` to each chunk here, where other threads can run meanwhile."""
    rows, width = stored.chunks
    for start in range(0, len(values), rows):
        part = values[start : start + rows]
        if stored.dtype == "S1":
            part = np.array(list(map(str.encode, part)), f"S{width}").view("S1").reshape(-1, width)
        chunk = np.zeros(stored.chunks, stored.dtype)  # the last is stored at full size too
        chunk[: len(part)] = part
        shuffled = chunk.view(np.uint8).reshape(-1, chunk.itemsize).T
        stored.id.write_direct_chunk((start, 0), deflated(shuffled.tobytes()))


def read_posterior(path: Path, genes: Collection[str] | None = None) -> xr.DataTree:
    """Load the posterior, with the effects of these genes or of all."""
    with xr.open_datatree(path, engine="h5netcdf") as posterior:
        for name in GROUPS:
            if genes is not None and name in posterior:
                effects = posterior[name].to_dataset()
                posterior[name] = _rows_of(effects, _is_of(path, name, genes))
        return posterior.load()


def _is_of(path: Path, group: str, genes: Collection[str]) -> np.ndarray:
    """Mark the genes' rows. Names are compared as bytes, since decoding an exome's would take most of the time."""
    with h5py.File(path) as file:
        names = file[group]["gene"][:]
    if names.ndim == 2:  # format 1 has strings in place of rows of characters
        names = names.view(f"S{names.shape[1]}").ravel()
    return np.isin(names.astype("S"), [gene.encode() for gene in genes])


def _rows_of(effects: xr.Dataset, wanted: np.ndarray) -> xr.Dataset:
    """HDF5 is slow to pick single rows, so each run of rows is read as a slice."""
    runs = np.flatnonzero(np.diff(wanted, prepend=False, append=False)).reshape(-1, 2)
    parts = [effects.isel(row=slice(start, stop)).load() for start, stop in (runs if len(runs) else [(0, 0)])]
    return xr.concat(parts, "row", data_vars="minimal", coords="minimal", compat="override", join="exact")
