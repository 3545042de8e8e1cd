"""Readers and writers of files. `docs/files.md` describes each format."""
