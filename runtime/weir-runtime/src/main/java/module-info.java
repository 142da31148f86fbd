import org.jspecify.annotations.NullMarked;

/**
 * Devices, models, streams, events, buffers, kernels, pools and graphs; the driver SPI; and the CPU
 * driver.
 */
@NullMarked
module dev.weir.runtime {
  requires dev.weir.base;
  requires dev.weir.schedule;
  requires transitive dev.weir.dump;
  requires transitive dev.weir.tensor;
  requires transitive dev.weir.trace;
  requires jdk.management;

  exports dev.weir.runtime;
  exports dev.weir.runtime.spi;

  uses dev.weir.runtime.spi.Driver;

  provides dev.weir.runtime.spi.Driver with
      dev.weir.runtime.cpu.CpuDriver;
}
