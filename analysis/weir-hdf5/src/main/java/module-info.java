import org.jspecify.annotations.NullMarked;

/** Brings jHDF and its dependencies, with which {@code dev.weir.diff} reads HDF5. It has no API. */
@NullMarked
@SuppressWarnings("requires-automatic") // The jars state their modules' names.
module dev.weir.hdf5 {
  requires dev.weir.base;
  requires io.jhdf;
  requires org.apache.commons.lang3;
  requires org.lz4.java;
  requires org.slf4j;

  provides dev.weir.base.library.OptionalLibrary with
      dev.weir.hdf5.Hdf5Library;
}
