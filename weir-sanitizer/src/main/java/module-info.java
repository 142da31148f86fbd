import org.jspecify.annotations.NullMarked;

/** Trace events in, findings out. */
@NullMarked
module dev.weir.sanitizer {
  requires transitive dev.weir.trace;

  exports dev.weir.sanitizer;
  exports dev.weir.sanitizer.rules to
      dev.weir.run;
}
