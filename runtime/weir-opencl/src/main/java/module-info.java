import org.jspecify.annotations.NullMarked;

/** The OpenCL driver. It exports nothing, and calls native code through {@code dev.weir.vendor}. */
@NullMarked
module dev.weir.opencl {
  requires dev.weir.base;
  requires dev.weir.vendor;

  provides dev.weir.runtime.spi.Driver with
      dev.weir.opencl.OpenClDriver;
}
