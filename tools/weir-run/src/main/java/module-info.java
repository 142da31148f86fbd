import org.jspecify.annotations.NullMarked;

/** Starts programs and their ranks, checks their traces live, and searches schedules. */
@NullMarked
module dev.weir.run {
  requires transitive dev.weir.base;
  requires transitive dev.weir.dump;
  requires transitive dev.weir.intercept;
  requires transitive dev.weir.results;

  exports dev.weir.run to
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
      dev.weir.runtime,
      dev.weir.sanitizer,
      dev.weir.schedule,
      dev.weir.tensor,
      dev.weir.trace,
      dev.weir.vendor;
  exports dev.weir.run.rank to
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
      dev.weir.runtime,
      dev.weir.sanitizer,
      dev.weir.schedule,
      dev.weir.tensor,
      dev.weir.trace,
      dev.weir.vendor;
  exports dev.weir.run.shake to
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
      dev.weir.runtime,
      dev.weir.sanitizer,
      dev.weir.schedule,
      dev.weir.tensor,
      dev.weir.trace,
      dev.weir.vendor;
}
