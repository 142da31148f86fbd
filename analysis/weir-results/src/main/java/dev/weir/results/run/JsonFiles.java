package dev.weir.results.run;

import dev.weir.base.json.Json;
import java.io.IOException;
import java.nio.file.Path;
import java.util.function.Function;

/** Reads the JSON files of a run directory, and names the file in any error. */
final class JsonFiles {
  private JsonFiles() {}

  static <T> T read(Path file, Function<Json, T> decoder) throws IOException {
    try {
      return decoder.apply(Json.read(file));
    } catch (IllegalArgumentException malformed) {
      throw new IOException(file + ": " + malformed.getMessage(), malformed);
    }
  }
}
