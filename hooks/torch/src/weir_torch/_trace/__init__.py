"""Traces what a program does on its streams, as the events of docs/reference/formats/trace.md."""
