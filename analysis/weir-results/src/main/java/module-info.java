import org.jspecify.annotations.NullMarked;

/** A finished run as data: its files, its findings merged over ranks, and their suppression. */
@NullMarked
module dev.weir.results {
  requires transitive dev.weir.diff;
  requires transitive dev.weir.sanitizer;
  requires transitive dev.weir.base;
  requires dev.weir.dump;

  exports dev.weir.results to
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
      dev.weir.run,
      dev.weir.runtime,
      dev.weir.sanitizer,
      dev.weir.schedule,
      dev.weir.tensor,
      dev.weir.trace,
      dev.weir.vendor;
  exports dev.weir.results.load to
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
      dev.weir.run,
      dev.weir.runtime,
      dev.weir.sanitizer,
      dev.weir.schedule,
      dev.weir.tensor,
      dev.weir.trace,
      dev.weir.vendor;
  exports dev.weir.results.shake to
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
      dev.weir.run,
      dev.weir.runtime,
      dev.weir.sanitizer,
      dev.weir.schedule,
      dev.weir.tensor,
      dev.weir.trace,
      dev.weir.vendor;
  exports dev.weir.results.check to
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
      dev.weir.run,
      dev.weir.runtime,
      dev.weir.sanitizer,
      dev.weir.schedule,
      dev.weir.tensor,
      dev.weir.trace,
      dev.weir.vendor;
  exports dev.weir.results.run to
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
      dev.weir.run,
      dev.weir.runtime,
      dev.weir.sanitizer,
      dev.weir.schedule,
      dev.weir.tensor,
      dev.weir.trace,
      dev.weir.vendor;
}
