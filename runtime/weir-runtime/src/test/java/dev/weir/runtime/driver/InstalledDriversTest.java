package dev.weir.runtime.driver;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.runtime.DeviceException;
import java.io.IOException;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class InstalledDriversTest {
  private static final String CPU = "dev.weir.runtime.cpu.CpuDriver";

  @TempDir Path folder;

  @Test
  void aJarThatLostItsServiceFileIsToldHowToKeepIt() throws IOException {
    ClassLoader jar = shadedJar("");

    assertThatThrownBy(() -> InstalledDrivers.find("cpu", jar))
        .isInstanceOf(DeviceException.class)
        .hasMessageContainingAll(
            "no driver named cpu",
            "META-INF/services/dev.weir.runtime.spi.Driver",
            "ServicesResourceTransformer",
            "mergeServiceFiles()");
  }

  @Test
  void soIsOneWhoseFileOverwroteAnotherDrivers() throws IOException {
    ClassLoader jar = shadedJar(CPU);

    assertThatThrownBy(() -> InstalledDrivers.find("opencl", jar))
        .hasMessageContainingAll("the opencl driver is on the class path", "mergeServiceFiles()");
  }

  @Test
  void soIsOneWhoseFileNamesAClassThatWasRemoved() throws IOException {
    ClassLoader jar = shadedJar("com.acme.RemovedDriver");

    assertThatThrownBy(() -> InstalledDrivers.find("cpu", jar))
        .isInstanceOf(DeviceException.class)
        .hasMessageContainingAll("com.acme.RemovedDriver", "mergeServiceFiles()");
  }

  @Test
  void aMisspeltNameIsNotBlamedOnShading() {
    assertThatThrownBy(() -> InstalledDrivers.find("gpu"))
        .hasMessageContainingAll("no driver named gpu", "this Weir has cpu")
        .hasMessageNotContaining("shade");
  }

  /** A class path that has the OpenCL driver's class, and one service file with this text. */
  private ClassLoader shadedJar(String services) throws IOException {
    URL file = Files.writeString(folder.resolve("services"), services).toUri().toURL();
    return new ClassLoader(getClass().getClassLoader()) {
      @Override
      public Enumeration<URL> getResources(String name) {
        return Collections.enumeration(List.of(file));
      }

      @Override
      protected Class<?> findClass(String name) throws ClassNotFoundException {
        return name.equals("dev.weir.opencl.OpenClDriver") ? Object.class : super.findClass(name);
      }
    };
  }
}
