import org.jspecify.annotations.NullMarked;

/** Runs a program under watch, and keeps its run directory. */
@NullMarked
module dev.weir.run {
  requires transitive dev.weir.sanitizer;
  requires transitive dev.weir.dump;
  requires transitive dev.weir.diff;
  requires transitive dev.weir.runtime;
  requires tools.jackson.core;

  exports dev.weir.run to
      dev.weir.cli,
      dev.weir.junit,
      dev.weir.report;
  exports dev.weir.run.shake to
      dev.weir.cli,
      dev.weir.report;
  exports dev.weir.run.crew to
      dev.weir.cli,
      dev.weir.junit;
  exports dev.weir.run.scratch to
      dev.weir.junit;
  exports dev.weir.run.direction to
      dev.weir.cli;
  exports dev.weir.run.opencl to
      dev.weir.cli;
}
