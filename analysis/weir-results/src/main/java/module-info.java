import org.jspecify.annotations.NullMarked;

/** A finished run as data: its files, its findings merged over ranks, and their suppression. */
@NullMarked
module dev.weir.results {
  requires transitive dev.weir.diff;
  requires transitive dev.weir.sanitizer;
  requires transitive dev.weir.base;
  requires dev.weir.dump;

  exports dev.weir.results to
      dev.weir.cli,
      dev.weir.intercept,
      dev.weir.run;
  exports dev.weir.results.check to
      dev.weir.cli,
      dev.weir.intercept,
      dev.weir.junit,
      dev.weir.report,
      dev.weir.run;
  exports dev.weir.results.load to
      dev.weir.cli,
      dev.weir.report;
  exports dev.weir.results.run to
      dev.weir.cli,
      dev.weir.intercept,
      dev.weir.junit,
      dev.weir.report,
      dev.weir.run;
  exports dev.weir.results.shake to
      dev.weir.cli,
      dev.weir.report,
      dev.weir.run;
}
