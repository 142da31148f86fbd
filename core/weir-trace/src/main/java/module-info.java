import org.jspecify.annotations.NullMarked;

/** The events of a trace, the listeners that receive them, and the file that stores them. */
@NullMarked
module dev.weir.trace {
  requires dev.weir.base;
  requires static transitive org.jspecify;
  requires org.apache.commons.io;
  requires tools.jackson.core;

  exports dev.weir.trace;
  exports dev.weir.trace.collective to
      dev.weir.report,
      dev.weir.sanitizer,
      dev.weir.schedule;
  exports dev.weir.trace.file;
  exports dev.weir.trace.process to
      dev.weir.dump,
      dev.weir.intercept,
      dev.weir.junit,
      dev.weir.run,
      dev.weir.runtime;
  exports dev.weir.trace.producer to
      dev.weir.intercept,
      dev.weir.junit,
      dev.weir.results,
      dev.weir.sanitizer;
  exports dev.weir.trace.stride to
      dev.weir.intercept,
      dev.weir.report,
      dev.weir.sanitizer,
      dev.weir.schedule;
}
