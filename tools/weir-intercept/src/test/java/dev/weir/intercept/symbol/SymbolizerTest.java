package dev.weir.intercept.symbol;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SymbolizerTest {
  private final LoadedModules binaries = new LoadedModules();
  private final Symbolizer sites = new Symbolizer(binaries);

  @ParameterizedTest
  @CsvSource({
    "/opt/lib/pyopencl/array.py, false",
    "/opt/lib/pytools/py_codegen.py, false",
    "/venv/site-packages/pytools/__init__.py, false",
    "/home/me/pyopencl/demo.py, true",
    "/home/me/pytools/demo.py, true",
    "/opt/lib/pyopencl-examples/demo.py, true"
  })
  void onlyTheInstalledPackagesLinesAreLeftOut(String file, boolean kept) {
    sites.load("/", List.of(new Symbolizer.Loaded("/opt/lib/pyopencl/_cl.abi3.so", 0, 0, 16)));

    assertThat(sites.frames(new long[0], List.of(new Symbolizer.Line(file, 3))))
        .hasSize(kept ? 1 : 0);
  }

  @ParameterizedTest
  @CsvSource({
    "libOpenCL.so.1.0.0, false",
    "libOpenCL-cf4d6695.so.1, false",
    "libc.so.6, false",
    "libc-2.28.so, false",
    "ld-linux-x86-64.so.2, false",
    "libOpenCL-filters.so, true",
    "ld-solver, true"
  })
  void onlyTheLoadersAndTheCLibrarysFramesAreLeftOut(String file, boolean kept) {
    sites.load("/", List.of(new Symbolizer.Loaded("/absent/" + file, 0, 0, 16)));

    assertThat(sites.frames(new long[] {8}, List.of())).hasSize(kept ? 1 : 0);
  }

  @Test
  void processesShareABinaryUntilTheLastHasEnded() {
    LoadedModule first = binaries.acquire("/absent/program");
    assertThat(binaries.acquire("/absent/program")).isSameAs(first);

    binaries.release(first);
    binaries.release(first);
    assertThat(binaries.acquire("/absent/program")).isNotSameAs(first);
  }
}
