package dev.weir.cli;

/** How a command prints its result. */
enum Format {
  TEXT,
  JSON
}
