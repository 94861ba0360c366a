"""HDF5 files: their data sets and attributes as named variables."""

import re
from typing import Any, BinaryIO

import numpy as np

from app.errors import InvalidInputError
from app.formats.limits import Limits

MAGIC = b"\x89HDF\r\n\x1a\n"


def variables_in(file: BinaryIO, limits: Limits) -> dict[str, Any]:
    """Each data set by its path with dots, such as `run.x`, and each attribute after its owner, as in `run.x.unit`."""
    import h5py

    variables: dict[str, Any] = {}

    with h5py.File(file, "r") as root:
        for path, item in _checked_items(root, file, limits).items():
            path = path.replace("/", ".")
            attributes = {name: item.attrs[name] for name in item.attrs if item.attrs.get_id(name).dtype.kind != "V"}
            if isinstance(item, h5py.Dataset) and item.shape is not None:
                values = item[()]
                # Missing values and packed counts, by the CF conventions that netCDF files follow.
                if "_FillValue" in attributes and values.dtype.kind in "iuf":
                    values = np.where(values == attributes.pop("_FillValue"), np.nan, values)
                if "scale_factor" in attributes:
                    values = values * attributes.pop("scale_factor") + attributes.pop("add_offset", 0)
                variables[path] = _plain(values)
            variables.update({f"{path}.{name}".lstrip("."): _plain(value) for name, value in attributes.items()})
    for path in [path for path in variables if re.search(r"\.block\d+_items$", path)]:  # As pandas names columns.
        variables[path.removesuffix("items") + "values.names"] = variables.pop(path)
    return variables


def check(file: BinaryIO, limits: Limits) -> None:
    """Refuse a file that unpacks to too much, or that points at other files on this machine."""
    import h5py

    with h5py.File(file, "r") as root:
        _checked_items(root, file, limits)


def _checked_items(root: Any, file: BinaryIO, limits: Limits) -> dict[str, Any]:
    """The groups and data sets by path. A soft link is only a second name for one of them."""
    import h5py

    links: dict[str, Any] = {}
    root.visititems_links(links.__setitem__)
    items = {path: root[path] for path, link in links.items() if isinstance(link, h5py.HardLink)}
    arrays = [item for item in items.values() if isinstance(item, h5py.Dataset)]
    if any(isinstance(link, h5py.ExternalLink) for link in links.values()) or any(
        array.external or array.is_virtual for array in arrays
    ):
        raise InvalidInputError("The file links to data elsewhere. Save the variables themselves in it.")
    limits.check_expansion(file.seek(0, 2), sum(array.nbytes for array in arrays if array.shape is not None))
    return {"": root} | items


def _plain(value: Any) -> Any:
    """Strings of any length as text. Other objects, such as references, hold no samples."""
    array = np.asarray(value)
    if array.dtype.kind not in "OS":
        return array
    texts = [item.decode(errors="replace") if isinstance(item, bytes) else item for item in array.ravel().tolist()]
    return np.array([text for text in texts if isinstance(text, str)], str)
