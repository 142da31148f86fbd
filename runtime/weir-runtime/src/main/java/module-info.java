import org.jspecify.annotations.NullMarked;

/**
 * Devices, models, streams, events, buffers, kernels, pools and graphs; the driver SPI; and the CPU
 * driver.
 */
@NullMarked
module dev.weir.runtime {
  requires transitive dev.weir.dump;
  requires transitive dev.weir.tensor;
  requires transitive dev.weir.trace;
  requires jdk.management;

  exports dev.weir.runtime;
  exports dev.weir.runtime.spi;
  exports dev.weir.runtime.shake to
      dev.weir.run;
  exports dev.weir.runtime.failure to
      dev.weir.ascend,
      dev.weir.cuda,
      dev.weir.vendor;

  uses dev.weir.runtime.spi.Driver;

  provides dev.weir.runtime.spi.Driver with
      dev.weir.runtime.cpu.CpuDriver;
}
