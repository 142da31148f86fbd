import org.jspecify.annotations.NullMarked;

/** The types of the numbers in buffers. */
@NullMarked
module dev.weir.tensor {
  requires static transitive org.jspecify;

  exports dev.weir.tensor;
}
