import org.jspecify.annotations.NullMarked;

/** Trace events in, findings out. */
@NullMarked
module dev.weir.sanitizer {
  requires dev.weir.base;
  requires transitive dev.weir.trace;

  exports dev.weir.sanitizer;
  exports dev.weir.sanitizer.finding to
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
      dev.weir.schedule,
      dev.weir.tensor,
      dev.weir.trace,
      dev.weir.vendor;
  exports dev.weir.sanitizer.input to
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
      dev.weir.schedule,
      dev.weir.tensor,
      dev.weir.trace,
      dev.weir.vendor;
}
