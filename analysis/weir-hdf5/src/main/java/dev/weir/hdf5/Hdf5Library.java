package dev.weir.hdf5;

import dev.weir.base.library.OptionalLibrary;

/** Makes Java resolve jHDF wherever it resolves {@code dev.weir.diff}. */
public final class Hdf5Library implements OptionalLibrary {
  /** A service's provider must have this constructor. */
  public Hdf5Library() {}
}
