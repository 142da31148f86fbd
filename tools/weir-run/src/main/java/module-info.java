import org.jspecify.annotations.NullMarked;

/** Starts programs and their ranks, checks their traces live, and searches schedules. */
@NullMarked
module dev.weir.run {
  requires transitive dev.weir.base;
  requires transitive dev.weir.dump;
  requires transitive dev.weir.intercept;
  requires transitive dev.weir.results;

  exports dev.weir.run to
      dev.weir.cli,
      dev.weir.junit;
  exports dev.weir.run.rank to
      dev.weir.cli,
      dev.weir.junit;
  exports dev.weir.run.shake to
      dev.weir.cli;
}
