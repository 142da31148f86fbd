package dev.weir.dump.settings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class DumpSettingsTest {
  @Test
  void settingsReachAProgramThroughItsEnvironment() {
    var filter = new NameFilter(List.of("a*", "b"), List.of("*.tmp"));
    var environment = new HashMap<String, String>();

    new DumpSettings(StepSelection.parse("1,3-4", 1), filter, true, true, false, 99, 0, 1)
        .addTo(environment);
    DumpSettings read = DumpSettings.from(environment);

    assertThat(environment)
        .isEqualTo(
            Map.of(
                "WEIR_DUMP",
                "1,3-4",
                "WEIR_DUMP_ONLY",
                "a*\nb",
                "WEIR_DUMP_EXCLUDE",
                "*.tmp",
                "WEIR_DUMP_KERNELS",
                "1",
                "WEIR_DUMP_OPERATORS",
                "1",
                "WEIR_DUMP_STATISTICS",
                "0",
                "WEIR_DUMP_LIMIT",
                "99"));
    assertThat(read.steps().toList()).containsExactly(1, 3, 4);
    assertThat(read).isEqualTo(new DumpSettings(read.steps(), filter, true, true, false, 99, 0, 1));
  }

  @Test
  void disabledSettingsClearInheritedVariables() {
    var environment =
        new HashMap<>(Map.of("WEIR_DUMP", "1", "WEIR_DUMP_ONLY", "x", "PATH", "/bin"));

    DumpSettings.OFF.addTo(environment);

    assertThat(environment).containsOnlyKeys("PATH");
    assertThat(DumpSettings.from(environment).isEnabled()).isFalse();
  }

  @Test
  void aNegativeLimitAndARankOutOfRangeAreRejected() {
    assertThatThrownBy(() -> DumpSettings.from(Map.of("WEIR_DUMP", "1", "WEIR_DUMP_LIMIT", "-1")))
        .hasMessageContaining("cannot be -1 bytes");
    assertThatThrownBy(() -> DumpSettings.OFF.asRank(2, 2))
        .hasMessageContaining("no rank 2 among 2");
  }
}
