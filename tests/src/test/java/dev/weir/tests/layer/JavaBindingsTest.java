package dev.weir.tests.layer;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.testing.Prerequisites;
import dev.weir.cli.CommandResult;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.tests.support.NativePrograms;
import dev.weir.tests.support.Weir;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import javax.tools.ToolProvider;
import org.jocl.cl_event;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.lwjgl.PointerBuffer;
import org.lwjgl.opencl.CL10;

/** Java programs that call OpenCL through a binding, under {@code weir run}, end to end. */
@Timeout(300)
class JavaBindingsTest {
  private static final Path SOURCES = Weir.ROOT.resolve("tests/src/test/jvm");

  @TempDir static Path classes;
  @TempDir Path folder;

  private static String classPath;

  @BeforeAll
  static void compile() throws URISyntaxException {
    Prerequisites.requireFile("/usr/include/CL/cl_icd.h");
    Prerequisites.requireFile("/etc/OpenCL/vendors/pocl.icd");
    String lwjgl = jarOf(PointerBuffer.class);
    String natives = lwjgl.replaceFirst("\\.jar$", "-natives-linux.jar");
    classPath =
        String.join(
            ":", classes.toString(), jarOf(cl_event.class), jarOf(CL10.class), lwjgl, natives);
    String[] arguments = {
      "-proc:none",
      "-cp",
      classPath,
      "-d",
      classes.toString(),
      SOURCES.resolve("JoclCalls.java").toString(),
      SOURCES.resolve("ForeignCalls.java").toString()
    };
    assertThat(ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments)).isZero();
  }

  @Test
  void eachRaceThroughJoclHasItsOwnJavaLine() throws IOException {
    List<Finding> races = racesOf(List.of(), "JoclCalls");

    assertThat(races).map(JavaBindingsTest::line).isEqualTo(racingLines("JoclCalls.java"));
    assertThat(races)
        .flatMap(race -> race.call().site())
        .allMatch(frame -> frame.startsWith("JoclCalls.java:"));
  }

  @Test
  @Tag("slow")
  void withoutSitesJoclsWaitIsStillNotOrderAndTheProgramsIs() throws IOException {
    assertThat(racesOf(List.of("--no-sites"), "JoclCalls", "only the waits"))
        .singleElement()
        .satisfies(
            race -> {
              assertThat(race.other().name()).isEqualTo("clEnqueueWriteBuffer");
              assertThat(race.call().site()).isEmpty();
            });
  }

  @Test
  @Tag("slow")
  void onlyACriticalDowncallHasNoJavaLine() throws IOException {
    List<String> lines = racingLines("ForeignCalls.java");

    assertThat(racesOf(List.of(), "ForeignCalls"))
        .map(JavaBindingsTest::line)
        .containsExactly(lines.get(0), lines.get(1), "");
  }

  /** Runs a program with the JVM's checks of JNI, and requires that races are all that is wrong. */
  private List<Finding> racesOf(List<String> options, String... program) throws IOException {
    var command = new ArrayList<>(List.of("run", "--out=run"));
    command.addAll(options);
    command.addAll(List.of("--", Path.of(System.getProperty("java.home"), "bin/java").toString()));
    command.addAll(List.of("-Xcheck:jni", "--enable-native-access=ALL-UNNAMED", "-cp", classPath));
    command.addAll(List.of(program));
    CommandResult result = new Weir(folder).run(command.toArray(String[]::new));

    assertThat(result.exit()).as(result.err()).isOne();
    assertThat(result.out() + result.err())
        .doesNotContain("Exception in thread", "in native method", "Calling other JNI functions");
    var verdict = NativePrograms.verdicts(folder.resolve("run")).getFirst();
    assertThat(verdict.complete()).as(result.err()).isTrue();
    assertThat(verdict.findings())
        .allMatch(finding -> finding.kind() == FindingKind.RACE && !finding.assumed());
    return verdict.findings();
  }

  private static String line(Finding finding) {
    return finding.call().site().stream().limit(1).collect(joining());
  }

  private static List<String> racingLines(String file) throws IOException {
    List<String> lines = Files.readAllLines(SOURCES.resolve(file));
    return IntStream.range(0, lines.size())
        .filter(i -> lines.get(i).endsWith("// races"))
        .mapToObj(i -> file + ":" + (i + 1))
        .toList();
  }

  private static String jarOf(Class<?> type) throws URISyntaxException {
    return Path.of(type.getProtectionDomain().getCodeSource().getLocation().toURI()).toString();
  }
}
