import org.jspecify.annotations.NullMarked;

/** Trace events in, findings out. */
@NullMarked
@SuppressWarnings("module") // The module to which rules are exported is compiled later.
module dev.weir.sanitizer {
  requires transitive dev.weir.trace;

  exports dev.weir.sanitizer;
  exports dev.weir.sanitizer.rules to
      dev.weir.run;
}
