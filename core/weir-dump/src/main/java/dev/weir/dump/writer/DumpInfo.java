package dev.weir.dump.writer;

import dev.weir.base.file.PrivateFiles;
import dev.weir.base.json.Json;
import dev.weir.base.json.JsonWriter;
import dev.weir.dump.format.DumpLayout;
import dev.weir.dump.settings.DumpSettings;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The contents of {@code dump_info.json}, until they are written. Guarded by the dumper. */
final class DumpInfo {
  private final DumpSettings settings;
  private final Map<String, @Nullable Object> items = new LinkedHashMap<>();
  private @Nullable String device;
  private boolean sealed;

  DumpInfo(DumpSettings settings) {
    this.settings = settings;
  }

  void put(String key, Object value) {
    Objects.requireNonNull(key, "key");
    byte[] text = JsonWriter.line(Objects.requireNonNull(value, "value"));
    if (items.containsKey(key)) {
      throw new IllegalStateException("the dump's item `" + key + "` is already set");
    }
    if (sealed) {
      throw new IllegalStateException(
          "the dump's item `%s` comes too late: %s is written when the first step ends"
              .formatted(key, DumpLayout.INFO));
    }
    // Parsing makes a deep copy, in case the caller later changes a list or a map.
    items.put(key, Json.parse(new ByteArrayInputStream(text)).value());
  }

  void noteDevice(String name) {
    device = device == null ? name : device;
  }

  /** Accepts no more items, and writes the file unless another rank has. */
  void seal(Path run) throws IOException {
    boolean first = !sealed;
    sealed = true;
    if (first && settings.isEnabled()) {
      var _ =
          PrivateFiles.publish(
              run.resolve(DumpLayout.INFO),
              JsonWriter.line(
                  new JsonWriter.Members()
                      .put("version", DumpLayout.VERSION)
                      .put("steps", settings.steps().toList())
                      .put("ranks", settings.ranks())
                      .put("device", device == null ? "host" : device)
                      .put("statistics", settings.statistics())
                      .put("items", items)));
    }
  }

  /** Whether a folder has a file that no other rank of this job can have written. */
  boolean belongsToAnotherRun(Path run) throws IOException {
    Path file = run.resolve(DumpLayout.INFO);
    if (!Files.exists(file)) {
      return false;
    }
    try {
      Json info = Json.read(file);
      return settings.ranks() == 1
          || info.get("ranks").count() != settings.ranks()
          || !info.get("steps").items().stream()
              .map(Json::intCount)
              .toList()
              .equals(settings.steps().toList());
    } catch (IllegalArgumentException _) {
      return true;
    }
  }
}
