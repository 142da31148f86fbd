package dev.weir.intercept.opencl;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.intercept.ring.ExitState;
import dev.weir.intercept.ring.RecordKind;
import dev.weir.intercept.ring.RingReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** The lists that the C and the Java side of the layer must both have. */
class LayerProtocolTest extends TranslationFixture {
  private static final Path HOOKS = Path.of(System.getProperty("weir.root"), "hooks");

  @Test
  void theTranslatorHandlesExactlyTheFunctionsThatTheLayerRecords() throws IOException {
    assertThat(cl.translator.functions())
        .filteredOn(name -> !name.isEmpty())
        .containsExactlyInAnyOrderElementsOf(
            matches("opencl/functions.c", "\\{(?:CORE|EXTENSION)\\((\\w+)"));
  }

  @Test
  void bothSidesNumberTheKindsOfRecordAlike() throws IOException {
    assertThat(constants("common/hook.h", "record_kind"))
        .map(RecordKind::valueOf)
        .containsExactly(RecordKind.values());
  }

  @Test
  void bothSidesNumberTheStatesAlike() throws IOException {
    assertThat(constants("common/hook.h", "exit_state"))
        .map(ExitState::valueOf)
        .containsExactly(ExitState.values());
    assertThat(constants("common/ring.c", "reader_state"))
        .map(RingReader.ReaderState::valueOf)
        .containsExactly(RingReader.ReaderState.values());
  }

  private static List<String> constants(String file, String enumName) throws IOException {
    String body = matches(file, "enum " + enumName + " \\{([^}]*)}").getFirst();
    return Pattern.compile("[,\\s]+").splitAsStream(body.replaceAll("//.*", "").strip()).toList();
  }

  private static List<String> matches(String file, String pattern) throws IOException {
    return Pattern.compile(pattern)
        .matcher(Files.readString(HOOKS.resolve(file)))
        .results()
        .map(found -> found.group(1))
        .toList();
  }
}
