import org.jspecify.annotations.NullMarked;

/** Renders findings and comparisons for people and for programs. */
@NullMarked
module dev.weir.report {
  requires dev.weir.base;
  requires transitive dev.weir.diff;
  requires transitive dev.weir.results;

  exports dev.weir.report to
      dev.weir.ascend,
      dev.weir.base,
      dev.weir.cli,
      dev.weir.cuda,
      dev.weir.diff,
      dev.weir.dump,
      dev.weir.intercept,
      dev.weir.junit,
      dev.weir.opencl,
      dev.weir.results,
      dev.weir.run,
      dev.weir.runtime,
      dev.weir.sanitizer,
      dev.weir.schedule,
      dev.weir.tensor,
      dev.weir.trace,
      dev.weir.vendor;
  exports dev.weir.report.page to
      dev.weir.ascend,
      dev.weir.base,
      dev.weir.cli,
      dev.weir.cuda,
      dev.weir.diff,
      dev.weir.dump,
      dev.weir.intercept,
      dev.weir.junit,
      dev.weir.opencl,
      dev.weir.results,
      dev.weir.run,
      dev.weir.runtime,
      dev.weir.sanitizer,
      dev.weir.schedule,
      dev.weir.tensor,
      dev.weir.trace,
      dev.weir.vendor;
  exports dev.weir.report.timeline to
      dev.weir.ascend,
      dev.weir.base,
      dev.weir.cli,
      dev.weir.cuda,
      dev.weir.diff,
      dev.weir.dump,
      dev.weir.intercept,
      dev.weir.junit,
      dev.weir.opencl,
      dev.weir.results,
      dev.weir.run,
      dev.weir.runtime,
      dev.weir.sanitizer,
      dev.weir.schedule,
      dev.weir.tensor,
      dev.weir.trace,
      dev.weir.vendor;
}
