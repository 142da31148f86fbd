package dev.weir.base.process;

import java.util.Map;

/** The device that a program opens when it names none. */
public final class DefaultDevice {
  /** The environment variable that selects it. */
  public static final String VARIABLE = "WEIR_DEVICE";

  private DefaultDevice() {}

  /** The device that an environment selects, such as {@code opencl:1}, or else {@code cpu}. */
  public static String in(Map<String, String> environment) {
    String name = environment.getOrDefault(VARIABLE, "");
    return name.isEmpty() ? "cpu" : name;
  }
}
