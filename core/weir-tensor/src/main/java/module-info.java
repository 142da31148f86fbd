import org.jspecify.annotations.NullMarked;

/** Data types, tensors, and how their elements are read and summed up. */
@NullMarked
module dev.weir.tensor {
  requires dev.weir.base;
  requires static transitive org.jspecify;

  exports dev.weir.tensor;
  exports dev.weir.tensor.data to
      dev.weir.ascend,
      dev.weir.base,
      dev.weir.cli,
      dev.weir.cuda,
      dev.weir.diff,
      dev.weir.dump,
      dev.weir.intercept,
      dev.weir.junit,
      dev.weir.opencl,
      dev.weir.report,
      dev.weir.results,
      dev.weir.run,
      dev.weir.runtime,
      dev.weir.sanitizer,
      dev.weir.schedule,
      dev.weir.trace,
      dev.weir.vendor;
}
