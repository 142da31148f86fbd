import org.jspecify.annotations.NullMarked;

/** Writes and reads a run's dumps. */
@NullMarked
module dev.weir.dump {
  requires dev.weir.base;
  requires transitive dev.weir.tensor;
  requires dev.weir.trace;
  requires tools.jackson.core;

  exports dev.weir.dump;
  exports dev.weir.dump.format to
      dev.weir.ascend,
      dev.weir.base,
      dev.weir.cli,
      dev.weir.cuda,
      dev.weir.diff,
      dev.weir.intercept,
      dev.weir.junit,
      dev.weir.opencl,
      dev.weir.report,
      dev.weir.results,
      dev.weir.run,
      dev.weir.runtime,
      dev.weir.sanitizer,
      dev.weir.schedule,
      dev.weir.tensor,
      dev.weir.trace,
      dev.weir.vendor;
  exports dev.weir.dump.settings to
      dev.weir.ascend,
      dev.weir.base,
      dev.weir.cli,
      dev.weir.cuda,
      dev.weir.diff,
      dev.weir.intercept,
      dev.weir.junit,
      dev.weir.opencl,
      dev.weir.report,
      dev.weir.results,
      dev.weir.run,
      dev.weir.runtime,
      dev.weir.sanitizer,
      dev.weir.schedule,
      dev.weir.tensor,
      dev.weir.trace,
      dev.weir.vendor;
  exports dev.weir.dump.writer to
      dev.weir.ascend,
      dev.weir.base,
      dev.weir.cli,
      dev.weir.cuda,
      dev.weir.diff,
      dev.weir.intercept,
      dev.weir.junit,
      dev.weir.opencl,
      dev.weir.report,
      dev.weir.results,
      dev.weir.run,
      dev.weir.runtime,
      dev.weir.sanitizer,
      dev.weir.schedule,
      dev.weir.tensor,
      dev.weir.trace,
      dev.weir.vendor;
}
