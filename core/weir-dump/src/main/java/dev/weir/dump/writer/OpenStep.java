package dev.weir.dump.writer;

import dev.weir.base.file.PrivateFiles;
import dev.weir.base.json.JsonWriter;
import dev.weir.base.json.JsonWriter.Members;
import dev.weir.dump.format.DumpLayout;
import dev.weir.dump.format.StoredStep;
import dev.weir.dump.format.UniqueNames;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.jspecify.annotations.Nullable;

/**
 * A step whose index has no last line yet. A line is added only once its file is whole, and the
 * last only once all the others are; so whenever the process dies, the index is true. Guarded by
 * the dumper.
 */
final class OpenStep {
  final int number;
  final Path folder;
  final UniqueNames names = new UniqueNames();

  private long begun;
  private long pending;
  private long stored;
  private @Nullable String ending;
  private @Nullable String cutReason;
  private boolean torn;

  OpenStep(Path processFolder, int number) throws IOException {
    this.number = number;
    folder = processFolder.resolve("step" + number);
    PrivateFiles.createFolder(folder);
    try (OutputStream index = PrivateFiles.create(folder.resolve(DumpLayout.INDEX))) {
      index.write(
          JsonWriter.line(
              new Members()
                  .put("version", DumpLayout.VERSION)
                  .put("pid", ProcessHandle.current().pid())));
    }
  }

  /** Counts a tensor that is on its way, and gives its place. */
  long expect() {
    pending++;
    return begun++;
  }

  /** A tensor has come, with its line, or has been lost, with none. */
  void settle(@Nullable Members line) throws IOException {
    pending--;
    if (line != null) {
      append(line);
      stored++;
    }
    finishIfDue();
  }

  void cut(String reason) {
    cutReason = cutReason == null ? reason : cutReason;
  }

  void end(String how) throws IOException {
    ending = how;
    finishIfDue();
  }

  private void finishIfDue() throws IOException {
    if (ending != null && pending == 0) {
      append(
          new Members()
              .put("end", cutReason == null ? ending : StoredStep.CUT)
              .put("tensors", stored)
              .putIfNotNull("reason", cutReason));
    }
  }

  /** The file is not kept open, since the host may be thousands of steps ahead of the device. */
  private void append(Members line) throws IOException {
    if (!torn) {
      torn = true;
      Files.write(
          folder.resolve(DumpLayout.INDEX), JsonWriter.line(line), StandardOpenOption.APPEND);
      torn = false;
    }
  }
}
