import org.jspecify.annotations.NullMarked;

/** Trace events in, findings out. */
@NullMarked
module dev.weir.sanitizer {
  requires dev.weir.base;
  requires transitive dev.weir.trace;

  exports dev.weir.sanitizer;
  exports dev.weir.sanitizer.collective to
      dev.weir.results,
      dev.weir.run;
  exports dev.weir.sanitizer.collective.result to
      dev.weir.cli,
      dev.weir.report,
      dev.weir.results,
      dev.weir.run;
  exports dev.weir.sanitizer.finding to
      dev.weir.report,
      dev.weir.results,
      dev.weir.run;
  exports dev.weir.sanitizer.input to
      dev.weir.junit,
      dev.weir.results;
  exports dev.weir.sanitizer.numerics to
      dev.weir.report,
      dev.weir.results,
      dev.weir.run;
}
