import org.jspecify.annotations.NullMarked;

/** Writes and reads a run's dumps. */
@NullMarked
module dev.weir.dump {
  requires dev.weir.base;
  requires transitive dev.weir.tensor;
  requires dev.weir.trace;
  requires tools.jackson.core;

  exports dev.weir.dump;
  exports dev.weir.dump.format to
      dev.weir.diff,
      dev.weir.report,
      dev.weir.results,
      dev.weir.run,
      dev.weir.runtime;
  exports dev.weir.dump.settings to
      dev.weir.cli,
      dev.weir.diff,
      dev.weir.run;
  exports dev.weir.dump.writer to
      dev.weir.runtime;
}
