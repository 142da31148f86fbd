import org.jspecify.annotations.NullMarked;

/** Reads tensor files and runs, compares them, and finds the first divergence. */
@NullMarked
module dev.weir.diff {
  requires transitive dev.weir.dump;
  requires dev.weir.trace;
  requires org.apache.commons.compress;

  exports dev.weir.diff;
  exports dev.weir.diff.file to
      dev.weir.cli,
      dev.weir.report,
      dev.weir.run;
  exports dev.weir.diff.judge to
      dev.weir.cli,
      dev.weir.report,
      dev.weir.run;
  exports dev.weir.diff.source to
      dev.weir.cli,
      dev.weir.report,
      dev.weir.run;
}
