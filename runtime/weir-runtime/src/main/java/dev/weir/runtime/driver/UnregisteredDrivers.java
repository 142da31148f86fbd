package dev.weir.runtime.driver;

import dev.weir.runtime.spi.Driver;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Recognizes Weir's drivers that are on the class path and in no service file. Each driver's jar
 * has a file of the same name, and a tool that merges jars keeps only one unless it is told
 * otherwise.
 */
final class UnregisteredDrivers {
  static final String REMEDY =
      "If this is a shaded jar, merge its dependencies' service files and keep the classes that"
          + " they name: give maven-shade-plugin the ServicesResourceTransformer, or call"
          + " mergeServiceFiles() with duplicatesStrategy INCLUDE in Gradle's shadowJar";

  private static final String CPU = "cpu";

  private static final Map<String, String> CLASS_NAMES =
      Map.of(
          "ascend", "dev.weir.ascend.AscendDriver",
          "cuda", "dev.weir.cuda.CudaDriver",
          "opencl", "dev.weir.opencl.OpenClDriver");

  private UnregisteredDrivers() {}

  /** The names of the drivers that should be among the installed ones, and are not. */
  static List<String> besides(List<String> installed, ClassLoader loader) {
    // The CPU driver is part of the runtime, so it is expected even if its class was removed.
    return Stream.concat(
            Stream.of(CPU),
            CLASS_NAMES.entrySet().stream()
                .filter(driver -> isPresent(driver.getValue(), loader))
                .map(Map.Entry::getKey))
        .filter(name -> !installed.contains(name))
        .toList();
  }

  static String explain(String driver) {
    return "the %s driver is on the class path, but META-INF/services/%s does not list it. %s"
        .formatted(driver, Driver.class.getName(), REMEDY);
  }

  private static boolean isPresent(String className, ClassLoader loader) {
    try {
      loader.loadClass(className);
      return true;
    } catch (ClassNotFoundException | LinkageError _) {
      return false;
    }
  }
}
