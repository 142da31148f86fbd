package dev.weir.runtime.cpu;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.DeviceProperties;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Driver;
import java.util.Collections;
import java.util.List;

/**
 * The driver that runs kernels on the host's cores. Its devices have their own streams and memory,
 * and share the cores.
 */
public final class CpuDriver implements Driver {
  private static final String COUNT_VARIABLE = "WEIR_CPU_DEVICES";
  private static final int DEFAULT_COUNT = 8;

  /** For {@link java.util.ServiceLoader}. */
  public CpuDriver() {}

  @Override
  public String name() {
    return "cpu";
  }

  @Override
  public List<String> devices() {
    String count = System.getenv(COUNT_VARIABLE);
    if (count != null && !count.matches("[1-9][0-9]{0,3}")) {
      throw new DeviceException(
          COUNT_VARIABLE + " must be a number from 1 to 9999, but is `" + count + "`");
    }
    return Collections.nCopies(
        count == null ? DEFAULT_COUNT : Integer.parseInt(count), cores() + " cores");
  }

  @Override
  public DeviceProperties properties(int index) {
    return new CpuProperties(devices().get(index));
  }

  @Override
  public Context open(int index) {
    return new CpuContext("cpu:" + index, cores());
  }

  private static int cores() {
    return Runtime.getRuntime().availableProcessors();
  }
}
