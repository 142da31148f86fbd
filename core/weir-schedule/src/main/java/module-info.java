import org.jspecify.annotations.NullMarked;

/** The scheduler that runs commands in a chosen legal order. */
@NullMarked
module dev.weir.schedule {
  requires transitive dev.weir.trace;
  requires dev.weir.base;

  exports dev.weir.schedule to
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
      dev.weir.tensor,
      dev.weir.trace,
      dev.weir.vendor;
}
