import org.jspecify.annotations.NullMarked;

/** The events of a trace, the listeners that receive them, and the file that stores them. */
@NullMarked
module dev.weir.trace {
  requires static transitive org.jspecify;
  requires org.apache.commons.io;
  requires tools.jackson.core;

  exports dev.weir.trace;
  exports dev.weir.trace.file;
  exports dev.weir.trace.host to
      dev.weir.cli,
      dev.weir.dump,
      dev.weir.run,
      dev.weir.runtime;
  exports dev.weir.trace.process to
      dev.weir.cli,
      dev.weir.dump,
      dev.weir.junit,
      dev.weir.run,
      dev.weir.runtime,
      dev.weir.sanitizer;
  exports dev.weir.trace.text to
      dev.weir.cli,
      dev.weir.diff,
      dev.weir.dump,
      dev.weir.junit,
      dev.weir.report,
      dev.weir.run,
      dev.weir.sanitizer;
}
