"""The base classes and data types that a plug-in is written against."""
