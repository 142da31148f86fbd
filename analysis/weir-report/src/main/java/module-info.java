import org.jspecify.annotations.NullMarked;

/** Renders findings and comparisons for people and for programs. */
@NullMarked
module dev.weir.report {
  requires dev.weir.base;
  requires transitive dev.weir.diff;
  requires transitive dev.weir.results;

  exports dev.weir.report to
      dev.weir.cli,
      dev.weir.junit;
  exports dev.weir.report.page to
      dev.weir.cli;
  exports dev.weir.report.timeline to
      dev.weir.cli;
}
