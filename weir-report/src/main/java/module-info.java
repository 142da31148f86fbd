import org.jspecify.annotations.NullMarked;

/** Renders findings and comparisons for people and for programs. */
@NullMarked
@SuppressWarnings("module") // The command, to which it is exported, is compiled later.
module dev.weir.report {
  requires transitive dev.weir.diff;
  requires transitive dev.weir.sanitizer;
  requires transitive tools.jackson.core;

  exports dev.weir.report to
      dev.weir.cli,
      dev.weir.junit;
}
