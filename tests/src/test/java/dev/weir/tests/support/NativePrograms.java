package dev.weir.tests.support;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.testing.Prerequisites;
import dev.weir.sanitizer.Sanitizer;
import dev.weir.sanitizer.Verdict;
import dev.weir.trace.file.TraceException;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Builds the C programs of {@code src/test/c}, and reads what their runs leave. */
public final class NativePrograms {
  static final Path SOURCES = Weir.ROOT.resolve("tests/src/test/c");

  private NativePrograms() {}

  public static String compile(Path output, String... arguments) throws IOException {
    Prerequisites.requireFile("/usr/bin/gcc");
    Prerequisites.requireFile("/usr/include/CL/cl_icd.h");
    Prerequisites.requireFile("/etc/OpenCL/vendors/pocl.icd");
    var command = new ArrayList<>(List.of("gcc", "-pthread", "-o", output.toString()));
    command.addAll(List.of(arguments));
    command.add("-lOpenCL");
    Process gcc =
        new ProcessBuilder(command).directory(SOURCES.toFile()).redirectErrorStream(true).start();
    String said = new String(gcc.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    assertThat(gcc.onExit().join().exitValue()).as(said).isZero();
    return output.toString();
  }

  public static List<Path> cases() throws IOException {
    try (var files = Files.list(SOURCES.resolve("cases"))) {
      return files.filter(each -> each.toString().endsWith(".c")).sorted().toList();
    }
  }

  public static void compileCases(Path output) throws IOException {
    compile(
        output,
        Stream.concat(Stream.of("-g"), cases().stream().map(Path::toString))
            .toArray(String[]::new));
  }

  public static List<Verdict> verdicts(Path run) throws IOException {
    var verdicts = new ArrayList<Verdict>();
    try (var traces = Files.list(run.resolve("rank0"))) {
      for (Path trace : traces.sorted().toList()) {
        try (var in = Files.newInputStream(trace)) {
          verdicts.add(new Sanitizer().check(in, trace.toString()));
        } catch (TraceException broken) {
          throw new AssertionError(broken);
        }
      }
    }
    return verdicts;
  }
}
