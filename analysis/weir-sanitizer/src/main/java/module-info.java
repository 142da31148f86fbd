import org.jspecify.annotations.NullMarked;

/** Trace events in, findings out. */
@NullMarked
module dev.weir.sanitizer {
  requires transitive dev.weir.trace;
  requires org.apache.commons.io;

  exports dev.weir.sanitizer;
  exports dev.weir.sanitizer.finding to
      dev.weir.report,
      dev.weir.run;
  exports dev.weir.sanitizer.input to
      dev.weir.run;
}
