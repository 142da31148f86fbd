import org.jspecify.annotations.NullMarked;

/** The CUDA driver. It exports nothing, and needs native access. */
@NullMarked
module dev.weir.cuda {
  requires dev.weir.base;
  requires dev.weir.vendor;

  provides dev.weir.runtime.spi.Driver with
      dev.weir.cuda.CudaDriver;
}
