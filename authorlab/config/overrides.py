"""Convert overrides as users type them to Hydra's grammar."""

from functools import cache
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from authorlab.utils.errors import UserError

_parser = OverridesParser.create()


def get_key(override: str) -> str:
    """Return the key of `override`, without a `+` or `~` prefix."""
    return override.partition("=")[0].lstrip("+~")


def get_value(override: str) -> str:
    """Return the value of `override`, unparsed."""
    return override.partition("=")[2]


def quote_value(text: str) -> str:
    """Return `text` as a quoted string of Hydra's grammar."""
    return QuotedString(text, Quote.single).with_quotes()


def as_override(key: str, value: Any) -> str:
    """Return the override that sets `key` to the Python `value`."""
    return f"{key}={_format_value(value)}"


def _format_value(value: Any) -> str:
    """Format `value` in Hydra's override grammar."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_format_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(_format_value, value)) + "]"
    if isinstance(value, str | Path):
        text = str(value)
        return text if text.isascii() and text.isidentifier() else quote_value(text)
    return "null" if value is None else str(value)


def expand_override(override: str, sweep: bool) -> list[str]:
    """Expand `override` to single-valued overrides that Hydra can parse.

    Args:
        override: Such as `model=average,kdgea` or `dataset.path=my data.csv`.
        sweep: Whether several values are allowed.

    Returns:
        One override per value.
    """
    key, separator, value = override.partition("=")
    if not separator and not key.startswith("~"):
        raise UserError(f"{override!r} is not an override; write key=value, such as model=kdgea")
    if _is_literal(key, value):
        return [f"{key}={quote_value(part)}" for part in _split_literal(key, value, sweep)]
    parsed = parse_override(override) or parse_override(f"{key}={quote_value(value)}")
    if parsed is None:
        raise UserError(f"{key!r} is not a key; write key=value, such as model=kdgea")
    if not parsed.is_sweep_override():
        return [str(parsed.input_line)]
    if not sweep:
        raise UserError(f"{override} has several values; sweep them with `authorlab run -m`")
    try:
        return [f"{key}={choice}" for choice in parsed.sweep_string_iterator()]
    except HydraException:
        raise UserError(f"cannot sweep {override}; list the values, or use range(start,stop,step)") from None


def _is_literal(key: str, value: str) -> bool:
    """Return whether `value` is an unquoted path or separator, whose spaces, commas and brackets are not syntax."""
    is_path = key.endswith(("path", "_dir", ".dir")) or ("/" in value and Path(value).exists())
    is_separator = key.endswith("separator") and "\\" not in value  # a backslash is Hydra's escape character
    return (is_path or is_separator) and value not in ("", "null") and not value.startswith(("'", '"'))


def _split_literal(key: str, value: str, sweep: bool) -> list[str]:
    """Split a literal at commas in a sweep, unless it is a separator, an output directory or an existing path."""
    if Path(value).exists():  # otherwise `${` may start an interpolation
        value = value.replace("${", r"\${")
    is_single = not sweep or key.endswith(("_dir", ".dir", "separator")) or Path(value).expanduser().exists()
    return [value] if is_single else value.split(",")


@cache
def parse_override(override: str) -> Override | None:
    """Parse `override` with Hydra's grammar, or return None if it is invalid."""
    try:
        return _parser.parse_overrides([override])[0]
    except HydraException:
        return None
