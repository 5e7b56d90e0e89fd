"""Parse individual file formats. `authorlab.io.tables` and `authorlab.io.documents` select among them."""
