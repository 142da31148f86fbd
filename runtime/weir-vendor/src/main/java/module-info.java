import org.jspecify.annotations.NullMarked;

/**
 * The native binding of the OpenCL, CUDA and Ascend drivers, and the code that the last two share.
 * It has no public API. It makes every restricted call for the drivers, so it needs native access.
 */
@NullMarked
module dev.weir.vendor {
  requires dev.weir.base;
  requires transitive dev.weir.runtime;

  exports dev.weir.vendor to
      dev.weir.ascend,
      dev.weir.cuda;
  exports dev.weir.vendor.api to
      dev.weir.ascend,
      dev.weir.cuda;
  exports dev.weir.vendor.binding to
      dev.weir.ascend,
      dev.weir.cuda,
      dev.weir.opencl;
  exports dev.weir.vendor.memory to
      dev.weir.opencl;
}
