import org.jspecify.annotations.NullMarked;

/** The hooks that attach Weir to unmodified programs, and the interface that they implement. */
@NullMarked
module dev.weir.intercept {
  requires transitive dev.weir.results;
  requires transitive dev.weir.schedule;
  requires dev.weir.base;

  exports dev.weir.intercept to
      dev.weir.cli,
      dev.weir.run;
  exports dev.weir.intercept.opencl to
      dev.weir.cli;
  exports dev.weir.intercept.opencl.oclgrind to
      dev.weir.cli;
  exports dev.weir.intercept.runtime to
      dev.weir.cli;
  exports dev.weir.intercept.torch to
      dev.weir.cli;
  exports dev.weir.intercept.virtualgpu to
      dev.weir.cli;
}
