import org.jspecify.annotations.NullMarked;

/** Renders findings for people and for programs. */
@NullMarked
module dev.weir.report {
  requires transitive dev.weir.sanitizer;
  requires tools.jackson.core;

  exports dev.weir.report;
}
