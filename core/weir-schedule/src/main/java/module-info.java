import org.jspecify.annotations.NullMarked;

/** The scheduler that runs commands in a chosen legal order. */
@NullMarked
module dev.weir.schedule {
  requires transitive dev.weir.trace;
  requires dev.weir.base;

  exports dev.weir.schedule to
      dev.weir.intercept,
      dev.weir.run,
      dev.weir.runtime;
}
