import org.jspecify.annotations.NullMarked;

/** The Ascend driver. It exports nothing, and needs native access. */
@NullMarked
module dev.weir.ascend {
  requires dev.weir.base;
  requires dev.weir.vendor;

  provides dev.weir.runtime.spi.Driver with
      dev.weir.ascend.AscendDriver;
}
