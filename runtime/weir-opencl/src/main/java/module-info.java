import org.jspecify.annotations.NullMarked;

/** The OpenCL driver. It exports nothing, and needs native access. */
@NullMarked
module dev.weir.opencl {
  requires dev.weir.base;
  requires dev.weir.runtime;

  provides dev.weir.runtime.spi.Driver with
      dev.weir.opencl.OpenClDriver;
}
