package dev.weir.intercept.opencl;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.intercept.symbol.CodeRange;
import dev.weir.intercept.symbol.FileLine;
import dev.weir.intercept.symbol.LoadedModules;
import dev.weir.intercept.symbol.Symbolizer;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OpenClFramesTest {
  private final Symbolizer symbolizer = new Symbolizer(new LoadedModules(), new OpenClFrames());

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
    symbolizer.load("/", List.of(new CodeRange("/opt/lib/pyopencl/_cl.abi3.so", 0, 0, 16)));

    assertThat(symbolizer.frames(new long[0], List.of(new FileLine(file, 3))))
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
    symbolizer.load("/", List.of(new CodeRange("/absent/" + file, 0, 0, 16)));

    assertThat(symbolizer.frames(new long[] {8}, List.of())).hasSize(kept ? 1 : 0);
  }
}
