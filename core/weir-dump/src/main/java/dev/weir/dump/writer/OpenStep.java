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
 * A step whose index has no last line yet. A tensor's line is appended only when its file is
 * complete, and the last line only after all others, so the index is valid whenever the process
 * dies. Guarded by the dumper's lock.
 */
final class OpenStep {
  final int number;
  final Path folder;
  final StepPacks packs;
  final UniqueNames names = new UniqueNames();

  private long begun;
  private long pending;
  private long stored;
  private @Nullable String ending;
  private @Nullable String truncationReason;
  private boolean appendFailed;

  OpenStep(Path processFolder, int number) throws IOException {
    this.number = number;
    folder = processFolder.resolve("step" + number);
    packs = new StepPacks(folder);
    PrivateFiles.createFolder(folder);
    try (OutputStream index = PrivateFiles.create(folder.resolve(DumpLayout.INDEX))) {
      index.write(
          JsonWriter.line(
              new Members()
                  .put("version", DumpLayout.VERSION)
                  .put("pid", ProcessHandle.current().pid())));
    }
  }

  /** Counts a pending tensor, and returns its position in the step. */
  long beginTensor() {
    pending++;
    return begun++;
  }

  /**
   * Completes a pending tensor: with its index line if it was stored, or null if it was abandoned.
   */
  void completeTensor(@Nullable Members line) throws IOException {
    pending--;
    if (line != null) {
      append(line);
      stored++;
    }
    finishIfDrained();
  }

  void markTruncated(String reason) {
    truncationReason = truncationReason == null ? reason : truncationReason;
  }

  void end(String how) throws IOException {
    ending = how;
    finishIfDrained();
  }

  private void finishIfDrained() throws IOException {
    if (ending != null && pending == 0) {
      packs.finish();
      append(
          new Members()
              .put("end", truncationReason == null ? ending : StoredStep.CUT)
              .put("tensors", stored)
              .putIfNotNull("reason", truncationReason));
    }
  }

  /** The file is not kept open, since the host may be thousands of steps ahead of the device. */
  private void append(Members line) throws IOException {
    if (!appendFailed) {
      appendFailed = true;
      Files.write(
          folder.resolve(DumpLayout.INDEX), JsonWriter.line(line), StandardOpenOption.APPEND);
      appendFailed = false;
    }
  }
}
