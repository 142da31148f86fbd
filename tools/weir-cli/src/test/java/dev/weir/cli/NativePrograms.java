package dev.weir.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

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
final class NativePrograms {
  static final Path SOURCES = Weir.ROOT.resolve("tools/weir-cli/src/test/c");

  private NativePrograms() {}

  /** Skips the test unless the file is there, which in CI it must be. */
  static void need(String file) {
    if ("true".equals(System.getenv("CI"))) {
      assertThat(Path.of(file)).exists();
    }
    assumeTrue(Files.exists(Path.of(file)), file + " is not installed");
  }

  static String compile(Path output, String... arguments) throws IOException {
    need("/usr/bin/gcc");
    need("/usr/include/CL/cl_icd.h");
    need("/etc/OpenCL/vendors/pocl.icd");
    var command = new ArrayList<>(List.of("gcc", "-pthread", "-o", output.toString()));
    command.addAll(List.of(arguments));
    command.add("-lOpenCL");
    Process gcc =
        new ProcessBuilder(command).directory(SOURCES.toFile()).redirectErrorStream(true).start();
    String said = new String(gcc.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    assertThat(gcc.onExit().join().exitValue()).as(said).isZero();
    return output.toString();
  }

  static List<Path> cases() throws IOException {
    try (var files = Files.list(SOURCES.resolve("cases"))) {
      return files.filter(each -> each.toString().endsWith(".c")).sorted().toList();
    }
  }

  static void compileCases(Path output) throws IOException {
    compile(
        output,
        Stream.concat(Stream.of("-g"), cases().stream().map(Path::toString))
            .toArray(String[]::new));
  }

  static List<Verdict> verdicts(Path run) throws IOException {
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
