"""Errors, devices, files, logging, timing and threads."""
