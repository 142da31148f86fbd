package dev.weir.tests.support;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;

/** Options for the short-lived JVMs that the tests start, of which there are hundreds. */
final class QuickJvm {
  private static final String COLLECTOR = "-XX:+UseSerialGC";

  /** The optimizing compiler would take a third of such a JVM's time. */
  static final String OPTIONS = COLLECTOR + " -XX:TieredStopAtLevel=1";

  private static final Pattern NOTICE =
      Pattern.compile("(?m)^.*Picked up JAVA_TOOL_OPTIONS: " + Pattern.quote(COLLECTOR) + ".*\n");

  private static final String SAMPLE =
      """
      record Pair(int a, String b) {}

      void main() {
        try (var arena = java.lang.foreign.Arena.ofConfined()) {
          arena.allocate(4).set(java.lang.foreign.ValueLayout.JAVA_INT, 0, 1);
          Stream.of(1).map(a -> new Pair(a, "b" + a)).forEach(IO::println);
        }
      }
      """;

  private static Path archive;

  private QuickJvm() {}

  /** A JVM that the archive does not fit, such as an installed copy's, does without it. */
  static synchronized String forPrograms(boolean optimizes) throws IOException {
    if (archive == null) {
      archive = archiveClasses();
    }
    return "%s -Xlog:cds*=off,aot*=off '-XX:SharedArchiveFile=%s'"
        .formatted(optimizes ? COLLECTOR : OPTIONS, archive);
  }

  static String withoutNotices(String output) {
    return NOTICE.matcher(output).replaceAll("");
  }

  /** Loading javac is much of the rest. An archive of the JDK's classes fits any class path. */
  private static Path archiveClasses() throws IOException {
    Path folder = Files.createTempDirectory(Weir.ROOT.resolve("tests/target"), "archive");
    Path file = folder.resolve("javac.jsa");
    Path log = folder.resolve("log");
    Path program = Files.writeString(folder.resolve("Sample.java"), SAMPLE);
    var builder =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin/java").toString(),
                COLLECTOR,
                "-XX:ArchiveClassesAtExit=" + file,
                program.toString())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile());
    builder.environment().remove("CLASSPATH");
    assertThat(builder.start().onExit().join().exitValue()).as(Files.readString(log)).isZero();
    file.toFile().deleteOnExit();
    return file;
  }
}
