import org.jspecify.annotations.NullMarked;

/** Reads tensor files and runs, compares them, and finds the first divergence. */
@NullMarked
@SuppressWarnings("requires-automatic") // The jars state their modules' names.
module dev.weir.diff {
  requires dev.weir.base;
  requires transitive dev.weir.dump;
  requires dev.weir.trace;
  requires org.apache.commons.compress;
  requires static io.jhdf;

  uses dev.weir.base.library.OptionalLibrary;

  exports dev.weir.diff;
  exports dev.weir.diff.compare to
      dev.weir.cli,
      dev.weir.results;
  exports dev.weir.diff.file to
      dev.weir.cli;
  exports dev.weir.diff.file.pickle to
      dev.weir.results;
  exports dev.weir.diff.message to
      dev.weir.cli,
      dev.weir.report,
      dev.weir.run;
  exports dev.weir.diff.numerics to
      dev.weir.cli,
      dev.weir.report;
  exports dev.weir.diff.parallel to
      dev.weir.cli,
      dev.weir.results;
  exports dev.weir.diff.replica to
      dev.weir.results,
      dev.weir.run;
  exports dev.weir.diff.result to
      dev.weir.cli,
      dev.weir.report,
      dev.weir.results,
      dev.weir.run;
  exports dev.weir.diff.set to
      dev.weir.cli,
      dev.weir.report,
      dev.weir.results,
      dev.weir.run;
  exports dev.weir.diff.source to
      dev.weir.cli,
      dev.weir.results,
      dev.weir.run;
  exports dev.weir.diff.summary to
      dev.weir.cli,
      dev.weir.report,
      dev.weir.results;
}
