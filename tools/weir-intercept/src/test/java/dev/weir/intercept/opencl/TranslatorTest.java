package dev.weir.intercept.opencl;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.intercept.opencl.kernelargs.ArgumentAccessAnalysis;
import dev.weir.intercept.opencl.kernelargs.ArgumentOverrides;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

class TranslatorTest {
  private static final Path HOOK = Path.of(System.getProperty("weir.root"), "hooks/opencl");

  @Test
  void itHandlesExactlyTheFunctionsThatTheLayerRecords() throws IOException {
    try (var translator =
        new Translator(
            _ -> {},
            new RunContext(
                new ArgumentAccessAnalysis(new ArgumentOverrides(), Path.of("")),
                BlockingWrites.AUTO),
            null,
            null)) {
      assertThat(translator.functions())
          .filteredOn(name -> !name.isEmpty())
          .containsExactlyInAnyOrderElementsOf(
              names("functions.c", "\\{(?:CORE|EXTENSION)\\((\\w+)"));
    }
  }

  @Test
  void bothSidesNumberTheKindsOfRecordAlike() throws IOException {
    assertThat(names("layer.h", "enum kind \\{ (.*) }").getFirst().split(", ", -1))
        .extracting(RecordKind::valueOf)
        .containsExactly(RecordKind.values());
  }

  private static List<String> names(String file, String pattern) throws IOException {
    return Pattern.compile(pattern)
        .matcher(Files.readString(HOOK.resolve(file)))
        .results()
        .map(found -> found.group(1))
        .toList();
  }
}
