import org.jspecify.annotations.NullMarked;

/** Data types, tensors, and how their elements are read and summed up. */
@NullMarked
module dev.weir.tensor {
  requires dev.weir.base;
  requires static transitive org.jspecify;

  exports dev.weir.tensor;
  exports dev.weir.tensor.data to
      dev.weir.diff,
      dev.weir.dump,
      dev.weir.report,
      dev.weir.runtime;
}
