import org.jspecify.annotations.NullMarked;

/** The Ascend driver. It exports nothing, and calls native code through {@code dev.weir.vendor}. */
@NullMarked
module dev.weir.ascend {
  requires dev.weir.base;
  requires dev.weir.vendor;

  provides dev.weir.runtime.spi.Driver with
      dev.weir.ascend.AscendDriver;
}
