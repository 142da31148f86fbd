import org.jspecify.annotations.NullMarked;

/** Ranks, the run directory's names, private files, JSON and text. It has no public API. */
@NullMarked
module dev.weir.base {
  requires static transitive org.jspecify;
  requires org.apache.commons.io;
  requires tools.jackson.core;

  exports dev.weir.base.cache to
      dev.weir.cuda,
      dev.weir.diff,
      dev.weir.intercept,
      dev.weir.opencl,
      dev.weir.sanitizer;
  exports dev.weir.base.failure to
      dev.weir.ascend,
      dev.weir.cuda,
      dev.weir.runtime,
      dev.weir.vendor;
  exports dev.weir.base.file to
      dev.weir.cli,
      dev.weir.diff,
      dev.weir.dump,
      dev.weir.intercept,
      dev.weir.junit,
      dev.weir.results,
      dev.weir.run,
      dev.weir.sanitizer,
      dev.weir.trace;
  exports dev.weir.base.json to
      dev.weir.cli,
      dev.weir.diff,
      dev.weir.dump,
      dev.weir.intercept,
      dev.weir.report,
      dev.weir.results,
      dev.weir.tensor;
  exports dev.weir.base.library to
      dev.weir.diff,
      dev.weir.hdf5;
  exports dev.weir.base.process to
      dev.weir.dump,
      dev.weir.intercept,
      dev.weir.junit,
      dev.weir.run,
      dev.weir.runtime,
      dev.weir.schedule,
      dev.weir.tensor,
      dev.weir.trace;
  exports dev.weir.base.rank to
      dev.weir.cli,
      dev.weir.diff,
      dev.weir.dump,
      dev.weir.intercept,
      dev.weir.junit,
      dev.weir.report,
      dev.weir.results,
      dev.weir.run,
      dev.weir.runtime,
      dev.weir.sanitizer,
      dev.weir.trace;
  exports dev.weir.base.text to
      dev.weir.cli,
      dev.weir.diff,
      dev.weir.dump,
      dev.weir.intercept,
      dev.weir.report,
      dev.weir.results,
      dev.weir.run,
      dev.weir.runtime,
      dev.weir.sanitizer;
}
