package dev.weir.intercept.opencl;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.intercept.symbol.CodeRange;
import dev.weir.intercept.symbol.FileLine;
import dev.weir.intercept.symbol.JavaMethod;
import dev.weir.intercept.symbol.LoadedModules;
import dev.weir.intercept.symbol.Symbolizer;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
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

    assertThat(symbolizer.frames(new long[0], new long[0], List.of(new FileLine(file, 3))))
        .hasSize(kept ? 1 : 0);
  }

  @ParameterizedTest
  @CsvSource({
    "LMain;, Main.java, 4, Main.java:10",
    "Lcom/acme/Model$Layer;, Model.java, 5, com/acme/Model.java:11",
    "Lcom/acme/Model$Layer;, '', 5, com.acme.Model$Layer.run",
    "Lorg/jocl/samples/Sum;, Sum.java, 0, org/jocl/samples/Sum.java:10",
    "Lorg/lwjgl/demo/opencl/Demo;, Demo.java, 0, org/lwjgl/demo/opencl/Demo.java:10",
    "Ljavalin/App;, App.java, 0, javalin/App.java:10"
  })
  void aJavaFrameHasTheFormThatTheRuntimeGives(
      String type, String file, long location, String frame) {
    assertThat(javaFrames(type, file, location)).containsExactly(frame);
  }

  @ParameterizedTest
  @CsvSource({
    "Lorg/jocl/CL;, 0",
    "Lorg/jocl/blast/CLBlast;, 0",
    "Lorg/lwjgl/opencl/CL10;, 0",
    "Lorg/lwjgl/system/JNI;, 0",
    "Ljava/lang/Thread;, 0",
    "Lcom/sun/tools/javac/launcher/Main;, 0",
    "Lorg/apache/maven/surefire/booter/ForkedBooter;, 0",
    "LMain$$Lambda.0x0000000012;, 0",
    "LMain;, -1"
  })
  void framesOfBindingsTheJdkRunnersAndNativeMethodsAreLeftOut(String type, long location) {
    assertThat(javaFrames(type, "Some.java", location)).isEmpty();
  }

  @Test
  void javaFramesReplaceNativeOnesThatHaveNoLines() {
    symbolizer.load("/", List.of(new CodeRange("/absent/libblas.so", 0, 0, 16)));
    symbolizer.define(
        1, new JavaMethod("LMain;", "run", "Main.java", new TreeMap<>(Map.of(0L, 3))));

    assertThat(symbolizer.frames(new long[] {8}, new long[] {1, 0}, List.of()))
        .containsExactly("Main.java:3");
  }

  private List<String> javaFrames(String type, String file, long location) {
    symbolizer.define(1, new JavaMethod(type, "run", file, new TreeMap<>(Map.of(0L, 10, 5L, 11))));
    return symbolizer.frames(new long[0], new long[] {1, location}, List.of());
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

    assertThat(symbolizer.frames(new long[] {8}, new long[0], List.of())).hasSize(kept ? 1 : 0);
  }
}
