"""Everything that is known about earlier saved formats, with one module per package of models.

| Format | Release | Difference from the next |
|---|---|---|
| 1 | 0.1.0 | fewer fitted attributes |
| 2 | 0.2.0 | no checksum |
| 3 | 0.3.0 | records are identified by bare class names, and attributes are not checked |
| 4 | 0.4.0 | the current format |
"""

from authorlab.serialization.migrations import dgea, encoders, recsys, stylometry, topicmodels  # noqa: F401
from authorlab.serialization.migrations.registry import migrate_parameters, migrate_record, migrate_state

__all__ = ["migrate_parameters", "migrate_record", "migrate_state"]
