package dev.weir.runtime.command;

import java.util.Locale;

/** The kinds of work that a stream runs, as messages name them. */
public enum CommandKind {
  KERNEL,
  TRANSFER,
  CALLBACK,
  LIBRARY_CALL,
  DUMP,
  GRAPH;

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', ' ');
  }
}
