package dev.weir.diff.testing;

import dev.weir.diff.TensorFiles;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.logging.Logger;
import java.util.logging.SimpleFormatter;
import java.util.logging.StreamHandler;

public final class ReadWarnings {
  private ReadWarnings() {}

  /** What {@link TensorFiles#read} logs or throws. */
  public static String ofReading(Path path) {
    var logged = new ByteArrayOutputStream();
    var handler = new StreamHandler(logged, new SimpleFormatter());
    Logger logger = Logger.getLogger("dev.weir.diff");
    logger.addHandler(handler);
    try {
      TensorFiles.read(path);
      handler.flush();
      return logged.toString(StandardCharsets.UTF_8);
    } catch (IOException failure) {
      return failure.getMessage();
    } finally {
      logger.removeHandler(handler);
    }
  }
}
